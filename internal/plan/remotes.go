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

// This file chooses the git remotes that a box reaches through the host, which fetches and pushes with the user's own
// credentials. A route is one URL of a remote.

// routeVariables tell git which program to reach a remote with.
var routeVariables = []string{
	"GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS", "SSH_ASKPASS", "GIT_PROXY_COMMAND", "GIT_EXEC_PATH",
}

// gitdirEscaper makes a path a pattern for includeIf that matches only that path. A newline cannot be written there.
var gitdirEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?")

// addRoutes returns the settings that send remotes through the host. They apply only in the repository of each, and
// leave its URL as it is, since other programs read that.
func (b *builder) addRoutes(secrets hostSecrets) gitconfig.Config {
	if !b.Policy.Fetches() && b.Policy.Pushes() == policy.PushNo {
		return nil
	}
	for _, route := range b.run.Routes {
		if b.isRemoteViaHost(route, secrets) {
			b.plan.Routes = append(b.plan.Routes, route)
		}
	}
	if len(b.plan.Routes) == 0 {
		return nil
	}

	rule := ByGitRemotes.Rule()
	repositories, configs := helperSettings(b.plan.Routes)
	var includes gitconfig.Config
	for _, dir := range repositories {
		// Repositories with the same remotes share a file, which saves a mount for each submodule.
		first := slices.IndexFunc(repositories, func(other string) bool {
			return slices.Equal(configs[other], configs[dir])
		})
		file := fmt.Sprint(ownFiles, "/remotes-", first)
		b.addFile(file, string(configs[dir].Encode()), rule)

		literal := gitdirEscaper.Replace(dir)
		for _, pattern := range []string{literal, literal + "/worktrees/*"} {
			includes = append(includes, gitconfig.Setting{Key: "includeif.gitdir:" + pattern + ".path", Value: file})
		}
	}
	b.addLink(GitRemote, Self, rule)
	return append(includes, gitconfig.Setting{Key: "protocol.boxenv.allow", Value: "always"})
}

// helperSettings returns the git folders of the routes' repositories in order, and for each the settings that have its
// remotes use boxenv's helper.
func helperSettings(routes []gitconfig.Route) (repositories []string, configs map[string]gitconfig.Config) {
	configs = map[string]gitconfig.Config{}
	for _, route := range routes {
		dir := route.Layout.Common
		if configs[dir] == nil {
			repositories = append(repositories, dir)
		}
		setting := gitconfig.Setting{Key: "remote." + route.Name + ".vcs", Value: "boxenv"}
		if !slices.Contains(configs[dir], setting) {
			configs[dir] = append(configs[dir], setting)
		}
	}
	return repositories, configs
}

// isRemoteViaHost reports whether every route of the same remote goes through the host. Git has one helper for all.
func (b *builder) isRemoteViaHost(route gitconfig.Route, secrets hostSecrets) bool {
	for _, other := range b.run.Routes {
		isSameRemote := other.Layout.Common == route.Layout.Common && other.Name == route.Name
		if isSameRemote && !b.isViaHost(other, secrets) {
			return false
		}
	}
	return true
}

// isViaHost reports a route that the box has no way of its own to take, and on which the host would run nothing of a
// box's.
func (b *builder) isViaHost(route gitconfig.Route, secrets hostSecrets) bool {
	boxesWrite := slices.Concat(b.Host.Exposed, b.writable)
	if path, isLocal := route.Path(b.Host.Tree, b.Host.Homes); isLocal {
		// A push runs the hooks at its other end.
		if b.readable(path) || route.LeadsTo(b.Host.Tree, b.Host.Homes, boxesWrite) {
			return false
		}
		// A relative path means something else in each repository.
		return filepath.IsAbs(strings.TrimPrefix(route.URL, "file://")) || route.Layout.Root == b.Project.Root
	}
	if b.hasOwnCredential(route) {
		return false
	}

	key := secrets.writableSetting(route, boxesWrite)
	if key == "" {
		return true
	}
	b.addGap(Gap{
		Fact: "the host does not fetch or push for a box, because " + key + " names a folder that boxes write",
		Fix:  "move what it names out of that folder",
	})
	return false
}

// hasOwnCredential reports whether the box can log in to a route's server by itself.
func (b *builder) hasOwnCredential(route gitconfig.Route) bool {
	address := route.Address()
	if _, hasPassword := address.User.Password(); hasPassword {
		return true
	}
	switch address.Scheme {
	case "https":
		return slices.ContainsFunc(b.run.Keys, func(name string) bool {
			return b.Policy.Profiles.Network.Key(name).GitHost == address.Host
		})
	case "ssh":
		return b.hasSSHKey()
	default:
		return false
	}
}

// hasSSHKey reports whether the user shares their SSH agent, or grants something in ~/.ssh.
func (b *builder) hasSSHKey() bool {
	if slices.Contains(ruleValues(b.Policy.Share), "ssh-agent") {
		return true
	}
	dir := b.place("~/.ssh")
	return slices.ContainsFunc(b.mounts, func(m Mount) bool { return m.explicit && hostfs.Within(m.Path, dir) })
}

// WritableSetting returns the name of a setting or variable by which taking route could run or load something in one
// of folders, or "". Git takes a route in a folder of boxenv's own, so a relative path leads to none of them.
func (in Inputs) WritableSetting(route gitconfig.Route, folders []string) string {
	limit := in.boundaryOf(folders)
	for _, setting := range route.Settings {
		key := publicKeyName(setting.Key)

		// A helper is a shell command after a "!", a path, or else the end of a program's name.
		command, isShellCommand := strings.CutPrefix(setting.Value, "!")
		if key == "credential.helper" && !isShellCommand && !filepath.IsAbs(command) {
			command = "git-credential-" + command
		}
		if limit.Names(command) {
			return key
		}
	}

	for _, name := range routeVariables {
		if limit.Names(in.Host.Env[name]) {
			return name
		}
	}
	return ""
}
