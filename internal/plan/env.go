package plan

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/workspace/git"
)

// neverPassed would lead out of the box, or hold the value of every other variable.
var neverPassed = []string{"DIRENV_*", "DBUS_*", "BOXENV", "BOXENV_*", "HOME", "PWD"}

func (b *builder) set(name, value, rule string) { b.plan.Env[name] = Var{Value: value, Rule: rule} }

// pass takes the host's variables that match patterns, unless a rule has set them.
func (b *builder) pass(rule string, patterns ...string) {
	take := func(name string) {
		if _, taken := b.plan.Env[name]; !taken && !text.Matches(neverPassed, name) {
			b.plan.Env[name] = Var{FromHost: true, Rule: rule}
		}
	}
	for _, pattern := range patterns {
		if _, ok := b.Host.Env[pattern]; ok {
			take(pattern)
		} else if strings.ContainsAny(pattern, "*?[") {
			for name := range b.Host.Env {
				if text.Matches([]string{pattern}, name) {
					take(name)
				}
			}
		}
	}
}

func (b *builder) addEnvironment() {
	const rule = "the system"
	b.pass(rule, slices.Concat(b.Policy.Profiles.System.Env, b.Policy.Profiles.System.PathEnv)...)
	for name := range xdgDefaults {
		// Anywhere else, the box would have no such folder to write.
		if dir := b.Host.Env[name]; filepath.IsAbs(dir) && hostfs.Within(b.Host.Tree.Canonical(dir), b.Project.Dirs.Home) {
			b.pass(rule, name)
		}
	}
	b.set("PATH", b.path(), rule)
	b.set("HOME", b.Host.Env["HOME"], rule)
	b.set("PWD", b.Host.Dir, rule)
	if pwd := b.Host.Env["PWD"]; filepath.IsAbs(pwd) && b.Host.Tree.Canonical(pwd) == b.Host.Dir {
		b.set("PWD", pwd, rule)
	}
	b.set("BOXENV", "1", rule)
	for _, pass := range b.Policy.Pass {
		if text.Matches(neverPassed, pass.Value) {
			b.fail(fmt.Errorf("%s names %s, which no box may get from the host", pass.Origin, pass.Value))
		}
		b.pass(pass.Origin, pass.Value)
	}
	for _, name := range slices.Sorted(maps.Keys(b.Policy.Set)) {
		set := b.Policy.Set[name]
		if text.Matches(neverPassed, name) || slices.Contains(b.Keys, name) {
			b.fail(fmt.Errorf("%s names %s, which is a key or is boxenv's to set", set.Origin, name))
		}
		b.set(name, set.Value, set.Origin)
	}
	for _, name := range b.Keys {
		b.plan.Env[name] = Var{Key: name, Rule: "the project's keys"}
	}
}

// path is the host's PATH without the wrappers, so that a nested agent runs directly. A git hook finds boxenv at its end.
func (b *builder) path() string {
	dirs := slices.DeleteFunc(filepath.SplitList(b.Host.Env["PATH"]), func(dir string) bool {
		return filepath.IsAbs(dir) && (hostfs.WithinAny(b.Host.Tree.Canonical(dir), b.Project.Dirs.Own()) || b.skipped(filepath.Clean(dir)))
	})
	return strings.Join(append(dirs, filepath.Dir(Self)), ":")
}

// addGitConfig gives git the user's identity, habits and ignore rules as its system config.
func (b *builder) addGitConfig(drivers git.Config) {
	const rule = "your git config"
	config := slices.Concat(drivers, b.addRoutes())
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
	b.read("what git borrows", b.Controls.Borrowed...)
	for _, name := range b.Keys {
		if host := b.Policy.Profiles.Network.Key(name).GitHost; host != "" {
			config = append(config, git.Setting{
				Key: "credential.https://" + host + ".helper", Value: `!f() { printf 'username=x-access-token\npassword=%s\n' "$` + name + `"; }; f`,
			})
		}
	}
	if b.Filter == nil { // Switching to a remote branch would try to write .git/config, which is read-only.
		config = append(config, git.Setting{Key: "branch.autosetupmerge", Value: "false"})
	}
	// Git reads the variable; libraries that read git's config know only the usual path.
	b.addFile(ownFiles+"/gitconfig", "", string(config.Encode()), rule)
	b.add(Mount{Kind: Link, Path: "/etc/gitconfig", Source: ownFiles + "/gitconfig"}, rule)
	b.set("GIT_CONFIG_SYSTEM", ownFiles+"/gitconfig", rule)
}
