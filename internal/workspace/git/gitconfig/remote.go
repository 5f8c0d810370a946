package gitconfig

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
)

// RemoteNames returns the remotes that have a URL, sorted.
func (c Config) RemoteNames() (names []string) {
	for _, route := range c.Routes(gitdir.Layout{}) {
		names = append(names, route.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// LocalPath returns the canonical path that a remote's URL names, if it is on this machine.
func LocalPath(tree hostfs.Tree, root, url string) (string, bool) {
	if !IsLocalURL(url) {
		return "", false
	}
	return tree.Canonical(gitdir.Absolute(root, ExpandHome(strings.TrimPrefix(url, "file://")))), true
}

func IsLocalURL(url string) bool {
	host, _, hasColon := strings.Cut(strings.TrimPrefix(url, "file://"), ":")
	return !hasColon || strings.Contains(host, "/")
}

// ExpandHome reads ~ and ~user at the start of a remote's path as git does. It leaves them if there is no such home.
func ExpandHome(path string) string {
	first, _, _ := strings.Cut(path, "/")
	name, isHome := strings.CutPrefix(first, "~")
	if !isHome {
		return path
	}
	home := os.Getenv("HOME")
	if name != "" {
		account, err := user.Lookup(name)
		if err != nil {
			return path
		}
		home = account.HomeDir
	}
	if !filepath.IsAbs(home) {
		return path
	}
	return filepath.Clean(home) + path[len(first):]
}
