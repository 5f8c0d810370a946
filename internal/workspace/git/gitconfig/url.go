package gitconfig

import (
	"path/filepath"
	"regexp"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
)

// IsLocalURL reports whether git takes a remote's URL for a path on this machine. It does unless a colon comes before
// the first slash.
func IsLocalURL(url string) bool {
	beforeColon, _, hasColon := strings.Cut(strings.TrimPrefix(url, "file://"), ":")
	return !hasColon || strings.Contains(beforeColon, "/")
}

// LocalPath returns the canonical path that a remote's URL names in tree, if it is on this machine.
// A relative path starts at root.
func LocalPath(tree hostfs.Tree, homes hostfs.Homes, root, url string) (string, bool) {
	if !IsLocalURL(url) {
		return "", false
	}
	return tree.Canonical(gitdir.Absolute(root, PathOfURL(homes, url))), true
}

// PathOfURL returns the path that a local URL spells. It may be relative, and no link in it is followed.
func PathOfURL(homes hostfs.Homes, url string) string {
	return expandHome(homes, strings.TrimPrefix(url, "file://"))
}

// expandHome reads ~ and ~user at the start of a path as git does. It leaves them if there is no such home.
func expandHome(homes hostfs.Homes, path string) string {
	first, _, _ := strings.Cut(path, "/")
	name, isHome := strings.CutPrefix(first, "~")
	if !isHome {
		return path
	}

	home := homes.Of(name)
	if !filepath.IsAbs(home) {
		return path
	}
	return filepath.Clean(home) + path[len(first):]
}

// LeadsThrough reports whether path, or a folder on the way to it, may lie in one of places. Whoever can write there
// decides where the path leads. A relative path starts at root.
func LeadsThrough(tree hostfs.Tree, root, path string, places []string) bool {
	// A ".." after a link, or an escape that git decodes, leads somewhere that the path does not spell.
	isClean := filepath.Clean(path) == strings.TrimSuffix(path, "/")
	if !isClean || strings.Contains(path, "%") {
		return true
	}

	tree = tree.Snapshot()
	for dir := gitdir.Absolute(root, path); dir != "/"; dir = filepath.Dir(dir) {
		if hostfs.WithinAny(tree.Canonical(dir), places) {
			return true
		}
	}
	return false
}

// WithoutTokens takes the user, the password and the query out of a URL, since each of them can be a token.
func WithoutTokens(url string) string {
	if !strings.Contains(url, "://") {
		return url
	}

	// The query goes first. An @ in it does not end a password, and taking it for that would show another server.
	withoutQuery := regexp.MustCompile(`[?#].*`).ReplaceAllString(url, "")
	return WithoutUsers(withoutQuery)
}

// WithoutUsers takes the user and the password out of each URL in a message.
func WithoutUsers(message string) string {
	return regexp.MustCompile(`://[^/\s]*@`).ReplaceAllString(message, "://")
}
