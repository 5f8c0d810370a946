package plan

import (
	"strings"

	"boxenv/bwrap"
	"boxenv/internal/base/text"
	"boxenv/internal/workspace/git"
)

// addGitConfig gives git the user's identity, habits and ignore rules as its system config.
func (b *builder) addGitConfig() {
	const rule = "your git config"
	var config git.Config
	for _, setting := range b.Git.Config {
		plainAlias := strings.HasPrefix(setting.Key, "alias.") && !strings.HasPrefix(setting.Value, "!")
		if !setting.Local && (plainAlias || text.Matches(b.Policy.Profiles.System.Git, setting.Key)) {
			config = append(config, setting)
		}
	}
	for _, file := range []struct{ key, fallback string }{
		{"core.excludesfile", "ignore"}, {"core.attributesfile", "attributes"}, {"core.hookspath", ""}, {"commit.template", ""},
	} {
		path, value := b.Git.Path(file.key, b.Host.Env["HOME"]), b.Git.Config.Get(file.key)
		if path == "" && file.fallback != "" {
			path = b.place("$XDG_CONFIG_HOME/git/" + file.fallback)
			value = path
		}
		if path != "" {
			b.read(rule, path)
			config = append(config, git.Setting{Key: file.key, Value: value})
		}
	}
	for _, name := range b.Keys {
		if host := b.Policy.Profiles.Network.Key(name).GitHost; host != "" {
			config = append(config, git.Setting{
				Key: "credential.https://" + host + ".helper", Value: `!f() { printf 'username=x-access-token\npassword=%s\n' "$` + name + `"; }; f`,
			})
		}
	}
	// Switching to a remote branch would try to write .git/config, which is read-only.
	config = append(config, git.Setting{Key: "branch.autosetupmerge", Value: "false"})
	// Git reads the variable; libraries that read git's config know only the usual path.
	b.addFile(Late+"/gitconfig", "", string(config.Encode()), rule)
	b.add(bwrap.Mount{Kind: bwrap.Symlink, Path: "/etc/gitconfig", Source: Late + "/gitconfig"}, rule)
	b.set("GIT_CONFIG_SYSTEM", Late+"/gitconfig", rule)
}
