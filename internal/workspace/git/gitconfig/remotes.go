package gitconfig

import (
	"cmp"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/project/gitdir"
)

// DefaultRemote is the remote that git uses when nothing names another, unless the repository has only one.
const DefaultRemote = "origin"

// connectionSettings are patterns for the Name of each setting that says how to reach a remote.
var connectionSettings = []string{
	"credential.*", "http.*", "url.*", "ssh.*", "protocol.*", "core.sshcommand", "core.askpass", "core.gitproxy",
}

// Routes lists the URLs of the remotes of the repository at layout.
func (c Config) Routes(layout gitdir.Layout) []Route {
	shared := Route{Layout: layout, format: c.Get("extensions.objectformat"), whole: true}
	for _, setting := range c {
		_, _, name := SplitKey(setting.Key)
		if name == "promisor" {
			shared.whole = false
		}
		if text.Matches(connectionSettings, Name(setting.Key)) {
			shared.Settings = append(shared.Settings, Setting{Key: setting.Key, Value: setting.Value})
		}
	}

	var routes []Route
	for _, setting := range c {
		section, remote, name := SplitKey(setting.Key)
		isURL := name == "url" || name == "pushurl"
		if section != "remote" || !isURL || setting.Value == "" {
			continue
		}

		route := shared
		route.Name = remote
		route.URL = setting.Value
		route.Fetch = name == "url"
		route.Push = name == "pushurl" || c.Get("remote."+remote+".pushurl") == ""
		routes = append(routes, route)
	}
	return routes
}

// RemoteNames returns the remotes that have a URL, sorted.
func (c Config) RemoteNames() []string {
	var names []string
	for _, route := range c.Routes(gitdir.Layout{}) {
		names = append(names, route.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// BackupRemotes names the remotes that can serve as a backup of the repository at layout. One that is stored in
// writable, where a box can write, cannot.
//
// The first is where the gate offers to push branch. So the order is not that of the config, in which a box has a say.
func (c Config) BackupRemotes(layout gitdir.Layout, branch string, writable []string) []string {
	var names []string
	for _, route := range c.Routes(layout) {
		path, isLocal := route.Path(hostfs.Tree{}, hostfs.RealHomes())
		isInReach := isLocal && hostfs.WithinAny(path, writable)
		if route.Fetch && !isInReach {
			names = append(names, route.Name)
		}
	}

	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(c.rank(a, branch), c.rank(b, branch)), strings.Compare(a, b))
	})
	return slices.Compact(names)
}

// rank orders the remotes to which branch could be pushed. The lowest is the best.
func (c Config) rank(remote, branch string) int {
	const (
		upstream = iota
		origin
		other
		addedByBox
	)

	switch {
	case remote == c.Get("branch."+branch+".remote"):
		return upstream
	case slices.Contains(c.AddedRemotes(), remote):
		return addedByBox
	case remote == DefaultRemote:
		return origin
	}
	return other
}
