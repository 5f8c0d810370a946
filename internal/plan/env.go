package plan

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
)

// This file gives a box its variables. It gets none of the host's that no rule passes.

// neverPassed matches the variables that would lead out of the box, that contain the value of every other variable,
// as DIRENV_DIFF does, or that boxenv sets itself.
var neverPassed = []string{"DIRENV_*", "DBUS_*", "BOXENV", "BOXENV_*", "HOME", "PWD"}

func isNeverPassed(name string) bool { return text.Matches(neverPassed, name) }

// set gives a variable a value of the plan's own, whatever it was before.
func (b *builder) set(name, value string, rule Rule) {
	b.plan.Env[name] = Var{Value: value, Rule: rule}
}

// setToKey gives a variable the value of one of the project's keys.
func (b *builder) setToKey(name, key string, rule Rule) {
	b.plan.Env[name] = Var{Key: key, Rule: rule}
}

// extend adds options to the end of a variable.
func (b *builder) extend(name, options string, rule Rule) {
	b.set(name, strings.TrimSpace(b.value(name)+" "+options), rule)
}

// pass gives the box the host's variables that match patterns, unless a rule has set them. The patterns have to be
// among those that withoutSecrets keeps, or else value cannot tell what the variables contain.
func (b *builder) pass(rule Rule, patterns ...string) {
	for _, pattern := range patterns {
		for _, name := range matchingVariables(b.Host.Env, pattern) {
			if !b.isSet(name) && !isNeverPassed(name) {
				b.plan.Env[name] = Var{FromHost: true, Rule: rule}
			}
		}
	}
}

// isSet reports whether a rule so far gives the box a variable.
func (b *builder) isSet(name string) bool {
	_, ok := b.plan.Env[name]
	return ok
}

// value returns what a variable will contain in the box. It is empty for a key and for the proxy's URL.
func (b *builder) value(name string) string {
	variable := b.plan.Env[name]
	if variable.FromHost {
		return b.Host.Env[name]
	}
	return variable.Value
}

// addEnvironment adds the system's variables, then the user's rules, then the keys.
func (b *builder) addEnvironment() {
	b.addSystemVariables()

	for _, pass := range b.Policy.Pass {
		if isNeverPassed(pass.Value) {
			b.fail(fmt.Errorf("%s names %s, which no box may get from the host", pass.Origin, pass.Value))
		}
		b.pass(ByPass.For(pass.Origin), pass.Value)
	}

	for _, name := range slices.Sorted(maps.Keys(b.Policy.Set)) {
		set := b.Policy.Set[name]
		if isNeverPassed(name) || slices.Contains(b.run.Keys, name) {
			b.fail(fmt.Errorf("%s names %s, which is a key or is boxenv's to set", set.Origin, name))
		}
		b.set(name, set.Value, BySet.For(set.Origin))
	}

	for _, name := range b.run.Keys {
		b.setToKey(name, name, ByKeys.Rule())
	}
}

func (b *builder) addSystemVariables() {
	rule := BySystem.Rule()
	b.pass(rule, b.Policy.Profiles.System.Env...)
	b.pass(rule, b.Policy.Profiles.System.PathEnv...)

	// If an XDG variable led out of the home, the box would have no such folder to write.
	for name := range xdgDefaults {
		dir := b.Host.Env[name]
		if filepath.IsAbs(dir) && hostfs.Within(b.Host.Tree.Canonical(dir), b.Project.Dirs.Home) {
			b.pass(rule, name)
		}
	}

	b.set("PATH", b.searchPath(), rule)
	b.set("HOME", b.Host.Env["HOME"], rule)
	b.set("PWD", b.spelledWorkingDir(), rule)
	b.set("BOXENV", "1", rule)
}

// spelledWorkingDir returns the working directory as the user's shell spells it, which may be through a link.
func (b *builder) spelledWorkingDir() string {
	pwd := b.Host.Env["PWD"]
	if filepath.IsAbs(pwd) && b.Host.Tree.Canonical(pwd) == b.Host.Dir {
		return pwd
	}
	return b.Host.Dir
}

// searchPath returns the box's PATH. It is the host's without the wrappers, so that a nested agent runs directly, and
// with boxenv's folder at the end, where a git hook finds it.
func (b *builder) searchPath() string {
	dirs := slices.DeleteFunc(filepath.SplitList(b.Host.Env["PATH"]), func(dir string) bool {
		if !filepath.IsAbs(dir) {
			return false
		}
		isWrappers := hostfs.WithinAny(b.Host.Tree.Canonical(dir), b.Project.Dirs.Own())
		return isWrappers || b.isSkipped(filepath.Clean(dir))
	})
	dirs = append(dirs, filepath.Dir(Self))
	return strings.Join(dirs, ":")
}
