package git

import (
	"cmp"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// BackupRemotes names the remotes that can serve as a backup. One that is stored where a box can write is none.
// The first is where the gate offers to push, so the order is not that of the config, which a box has a say in.
func (r Repo) BackupRemotes(config gitconfig.Config, branch string, writable []string) []string {
	var names []string
	for _, route := range (gitfacts.Facts{Layout: r.Layout, Config: config}).Routes() {
		if path, isLocal := route.Path(hostfs.Tree{}); route.Fetch && (!isLocal || !hostfs.WithinAny(path, writable)) {
			names = append(names, route.Name)
		}
	}
	added := config.AddedRemotes()
	rank := func(name string) int {
		switch {
		case name == config.Get("branch."+branch+".remote"):
			return 0
		case slices.Contains(added, name):
			return 3
		case name == gitconfig.DefaultRemote:
			return 1
		}
		return 2
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) })
	return slices.Compact(names)
}
