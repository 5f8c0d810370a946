package plan

import (
	"slices"
	"strings"

	"boxenv/internal/base/text"
	"boxenv/internal/workspace/git/gitconfig"
)

// This file gives a box's git the user's identity, habits and ignore rules, as its system config. The user's own config
// files stay out, since they may contain credentials.

// gitFile is a setting of git's that names a file or a folder which a box's git needs.
type gitFile struct {
	key string
	// fallback is the file's name in $XDG_CONFIG_HOME/git, if git has a default there.
	fallback string
}

var gitFiles = []gitFile{
	{key: "core.excludesfile", fallback: "ignore"},
	{key: "core.attributesfile", fallback: "attributes"},
	{key: "core.hookspath"},
	{key: "commit.template"},
}

func (b *builder) addGitConfig(secrets hostSecrets) {
	rule := ByGitConfig.Rule()
	config := b.addDrivers()
	config = append(config, b.addRoutes(secrets)...)
	config = append(config, b.harmlessGitSettings()...)
	config = append(config, b.addGitFiles()...)
	config = append(config, b.credentialHelpers()...)

	// Without the filter .git/config is read-only, and switching to a remote branch would try to write it.
	if b.run.Filter == nil {
		config = append(config, gitconfig.Setting{Key: "branch.autosetupmerge", Value: "false"})
	}

	b.read(rule, b.run.Controls.UserHooks...)
	b.read(ByGitAlternates.Rule(), b.run.Controls.Borrowed...)
	b.sayIgnoredGitConfig()

	// Git reads the variable, while libraries that read git's config know only the usual path.
	b.addFile(gitConfigFile, string(config.Encode()), rule)
	b.addLink("/etc/gitconfig", gitConfigFile, rule)
	b.set("GIT_CONFIG_SYSTEM", gitConfigFile, rule)
}

// harmlessGitSettings returns the user's settings that the profile lists, and the aliases that run no shell command.
func (b *builder) harmlessGitSettings() gitconfig.Config {
	var config gitconfig.Config
	for _, setting := range b.run.Git.Config {
		if setting.Local {
			continue
		}
		isPlainAlias := strings.HasPrefix(setting.Key, "alias.") && !strings.HasPrefix(setting.Value, "!")
		if isPlainAlias || text.Matches(b.Policy.Profiles.System.Git, setting.Key) {
			config = append(config, setting)
		}
	}
	return config
}

// credentialHelpers has git log in to a host such as GitHub with the project's key for it. The helper reads the key
// from its variable, so that the value is in no file.
func (b *builder) credentialHelpers() gitconfig.Config {
	var config gitconfig.Config
	for _, name := range b.run.Keys {
		host := b.Policy.Profiles.Network.Key(name).GitHost
		if host == "" {
			continue
		}
		helper := `!f() { printf 'username=x-access-token\npassword=%s\n' "$` + name + `"; }; f`
		config = append(config, gitconfig.Setting{Key: "credential.https://" + host + ".helper", Value: helper})
	}
	return config
}

// addGitFiles shows what gitFiles name, and returns those of the settings that are the user's own.
func (b *builder) addGitFiles() gitconfig.Config {
	facts := b.run.Git
	var config gitconfig.Config
	for _, file := range gitFiles {
		path := facts.Path(file.key, b.Host.Env["HOME"])
		value := facts.Config.Get(file.key)
		if path == "" && file.fallback != "" {
			path = b.place("$XDG_CONFIG_HOME/git/" + file.fallback)
			value = path
		}
		if path == "" {
			continue
		}

		if slices.ContainsFunc(facts.Config, func(s gitconfig.Setting) bool { return s.Key == file.key && s.Local }) {
			b.addRepositorysFile(file.key, path)
			continue
		}
		b.read(ByGitConfig.Rule(), path)
		config = append(config, gitconfig.Setting{Key: file.key, Value: value})
	}
	return config
}

// addRepositorysFile is for a setting in the repository's own config. That may be a box's, or have come with an
// archive, so it reaches no further than the main work tree.
func (b *builder) addRepositorysFile(key, path string) {
	target, err := b.followFromProject(path)
	if err == nil && b.isMountable(target) {
		b.bind(HostReadOnly, target, ByGitConfig.Rule())
		return
	}
	if isBoxsChoice(err) && !b.visible(target.Path) {
		b.addGap(Gap{
			Fact: "a box lacks what " + key + " names, " +
				"because it is set in the repository and leads out of the project",
			Fix: "see `git config " + key + "`; if you set it yourself, move it to your global git config",
		})
	}
}

// sayIgnoredGitConfig names a config of the user's that boxenv's own git does not read.
func (b *builder) sayIgnoredGitConfig() {
	for _, name := range []string{"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"} {
		if b.Host.Env[name] != "" && !b.boundary().Passes(name) {
			b.addGap(Gap{
				Fact: "boxenv and its boxes ignore " + name + ", because a box could write that file",
				Fix:  "keep it outside the project, or put its settings into the repository's own config",
			})
		}
	}
}

// publicKeyName returns a git setting's key without its middle part, which may be a URL with a credential in it.
func publicKeyName(key string) string { return gitconfig.Names([]string{key})[0] }
