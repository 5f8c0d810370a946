package plan

import (
	"slices"
	"strings"

	"boxenv/internal/base/text"
	"boxenv/internal/workspace/git/gitconfig"
)

// This file gives a box's git the user's identity, habits and ignore rules, as its system config.

const gitConfigRule = "your git config"

// gitFiles are the settings that name a file or a folder which a box's git needs, each with its name in git's own
// folder if it has a default there.
var gitFiles = []struct{ key, fallback string }{
	{"core.excludesfile", "ignore"}, {"core.attributesfile", "attributes"}, {"core.hookspath", ""}, {"commit.template", ""},
}

func (b *builder) addGitConfig(drivers gitconfig.Config) {
	config := slices.Concat(drivers, b.addRoutes())
	for _, setting := range b.Git.Config {
		plainAlias := strings.HasPrefix(setting.Key, "alias.") && !strings.HasPrefix(setting.Value, "!")
		if !setting.Local && (plainAlias || text.Matches(b.Policy.Profiles.System.Git, setting.Key)) {
			config = append(config, setting)
		}
	}
	config = append(config, b.addGitFiles()...)
	b.read(gitConfigRule, b.Controls.UserHooks...)
	b.read("what git borrows", b.Controls.Borrowed...)
	for _, name := range b.Keys {
		if host := b.Policy.Profiles.Network.Key(name).GitHost; host != "" {
			helper := `!f() { printf 'username=x-access-token\npassword=%s\n' "$` + name + `"; }; f`
			config = append(config, gitconfig.Setting{Key: "credential.https://" + host + ".helper", Value: helper})
		}
	}
	if b.Filter == nil { // Switching to a remote branch would try to write .git/config, which is read-only.
		config = append(config, gitconfig.Setting{Key: "branch.autosetupmerge", Value: "false"})
	}
	b.sayIgnoredConfig()
	// Git reads the variable; libraries that read git's config know only the usual path.
	b.addFile(ownFiles+"/gitconfig", "", string(config.Encode()), gitConfigRule)
	b.add(Mount{Kind: Link, Path: "/etc/gitconfig", Source: ownFiles + "/gitconfig"}, gitConfigRule)
	b.set("GIT_CONFIG_SYSTEM", ownFiles+"/gitconfig", gitConfigRule)
}

// addGitFiles shows what gitFiles name, and returns those of the settings that are the user's own.
func (b *builder) addGitFiles() gitconfig.Config {
	var config gitconfig.Config
	for _, file := range gitFiles {
		path := b.Git.Path(file.key, b.Host.Env["HOME"])
		value := b.Git.Config.Get(file.key)
		if path == "" && file.fallback != "" {
			path = b.place("$XDG_CONFIG_HOME/git/" + file.fallback)
			value = path
		}
		switch {
		case path == "":
		case slices.ContainsFunc(b.Git.Config, func(s gitconfig.Setting) bool { return s.Key == file.key && s.Local }):
			b.addRepositorysFile(file.key, path)
		default:
			b.read(gitConfigRule, path)
			config = append(config, gitconfig.Setting{Key: file.key, Value: value})
		}
	}
	return config
}

// addRepositorysFile is for a setting in the repository's own config. That may be a box's, or have come with an archive,
// so it reaches no further than the main work tree.
func (b *builder) addRepositorysFile(key, path string) {
	target, err := b.followFromProject(path)
	switch {
	case err == nil && b.mountable(target):
		b.bind(HostReadOnly, target, gitConfigRule)
	case isBoxsChoice(err) && !b.visible(target.Path):
		b.gap(Gap{
			Fact: "a box lacks what " + key + " names, because it is set in the repository and leads out of the project",
			Fix:  "see `git config " + key + "`; if you set it yourself, move it to your global git config",
		})
	}
}

// sayIgnoredConfig names a config of the user's that boxenv's own git does not read.
func (b *builder) sayIgnoredConfig() {
	for _, name := range []string{"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"} {
		if b.Host.Env[name] != "" && !b.boundary().Passes(name) {
			b.gap(Gap{
				Fact: "boxenv and its boxes ignore " + name + ", because a box could write that file",
				Fix:  "keep it outside the project, or put its settings into the repository's own config",
			})
		}
	}
}
