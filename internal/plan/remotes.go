package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy"
	"boxenv/internal/workspace/git/gitconfig"
)

// GitRemote is the program through which a box's git has the host fetch and push.
const GitRemote = runDir + "/bin/git-remote-boxenv"

// addRoutes returns the settings that send remotes through the host. They hold only in the repository of
// each, and leave its URL as it is, since other programs read that.
func (b *builder) addRoutes() (includes gitconfig.Config) {
	if !b.Policy.Fetches() && b.Policy.Pushes() == policy.PushNo {
		return nil
	}
	const rule = "git.fetch and git.push"
	var repositories []string
	settings := map[string]gitconfig.Config{}
	for _, route := range b.Routes {
		dir, setting := route.Layout.Common, gitconfig.Setting{Key: "remote." + route.Name + ".vcs", Value: "boxenv"}
		if slices.ContainsFunc(b.Routes, func(r gitconfig.Route) bool { return r.Layout.Common == dir && r.Name == route.Name && !b.viaHost(r) }) {
			continue
		}
		if b.plan.Routes = append(b.plan.Routes, route); settings[dir] == nil {
			repositories = append(repositories, dir)
		}
		if !slices.Contains(settings[dir], setting) {
			settings[dir] = append(settings[dir], setting)
		}
	}
	for _, dir := range repositories {
		first := slices.IndexFunc(repositories, func(other string) bool { return slices.Equal(settings[other], settings[dir]) })
		file := fmt.Sprint(ownFiles, "/remotes-", first)
		b.addFile(file, "", string(settings[dir].Encode()), rule)
		literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?").Replace(dir)
		for _, pattern := range []string{literal, literal + "/worktrees/*"} {
			includes = append(includes, gitconfig.Setting{Key: "includeif.gitdir:" + pattern + ".path", Value: file})
		}
	}
	if len(includes) > 0 {
		b.add(Mount{Kind: Link, Path: GitRemote, Source: Self}, rule)
		includes = append(includes, gitconfig.Setting{Key: "protocol.boxenv.allow", Value: "always"})
	}
	return includes
}

// viaHost reports a route that the box has no way of its own to take, and on which the host would run nothing of a box's.
func (b *builder) viaHost(route gitconfig.Route) bool {
	address, untrusted := route.Address(), slices.Concat(b.Host.Exposed, b.writable)
	if path, isLocal := route.Path(hostfs.Tree{}); isLocal {
		// A push runs the hooks at its other end. A relative path means something else in each repository.
		return !b.readable(path) && !route.LeadsTo(hostfs.Tree{}, untrusted) && (filepath.IsAbs(strings.TrimPrefix(route.URL, "file://")) ||
			route.Layout.Root == b.Project.Root)
	}
	_, hasPassword := address.User.Password()
	hasKey := slices.ContainsFunc(b.Keys, func(name string) bool { return b.Policy.Profiles.Network.Key(name).GitHost == address.Host })
	hasSSH := slices.ContainsFunc(b.mounts, func(m Mount) bool { return m.explicit && hostfs.Within(m.Path, b.place("~/.ssh")) }) ||
		slices.ContainsFunc(b.Policy.Share, func(word policy.Rule) bool { return word.Value == "ssh-agent" })
	if hasPassword || address.Scheme == "https" && hasKey || address.Scheme == "ssh" && hasSSH {
		return false
	}
	key := b.WritableSetting(route, untrusted)
	if key != "" {
		b.gap(Gap{
			Fact: "the host does not fetch or push for a box, because " + key + " names a folder that boxes write",
			Fix:  "move what it names out of that folder",
		})
	}
	return key == ""
}

// routeVariables tell git which program to reach a remote with.
var routeVariables = []string{"GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS", "SSH_ASKPASS", "GIT_PROXY_COMMAND", "GIT_EXEC_PATH"}

// WritableSetting returns the name of a setting or variable by which taking route could run or load something
// in one of folders, or "". Git takes a route in a folder of boxenv's own, so a relative path leads to none of them.
func (s Inputs) WritableSetting(route gitconfig.Route, folders []string) string {
	boundary := s.Boundary()
	boundary.Writable = folders
	for _, setting := range route.Settings {
		key := gitconfig.Names([]string{setting.Key})[0]
		command := strings.TrimPrefix(setting.Value, "!")
		if key == "credential.helper" && command == setting.Value && !filepath.IsAbs(command) {
			command = "git-credential-" + command
		}
		if boundary.Names(command) {
			return key
		}
	}
	for _, name := range routeVariables {
		if boundary.Names(s.Host.Env[name]) {
			return name
		}
	}
	return ""
}
