package plan

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/envrcfile"
	"boxenv/internal/base/plain"
	"boxenv/internal/base/text"
	"boxenv/internal/policy"
)

const exportRule = "a plain setting that .envrc exports"

// passExports comes last, so that what .envrc exports neither replaces another rule's variable nor has a say in any rule.
func (b *builder) passExports() {
	if b.EnvSources.Unknown != nil && !b.Policy.NoSettings {
		b.gap(Gap{Fact: "a box gets nothing from .envrc: " + b.EnvSources.Unknown.Error(), Fix: "open a new shell", Repeat: true})
	}
	var withheld, own []string
	for _, name := range b.EnvSources.Exports {
		value := b.Host.Env[name]
		if _, taken := b.plan.Env[name]; taken || b.Policy.NoSettings || text.Matches(neverPassed, name) || !plain.IsName(name) || b.hasOwnRule(name) {
			continue
		}
		access, _ := b.plan.Access(b.Host.Tree.Canonical(filepath.Join("/", value)))
		switch {
		case !b.IsPlain(name, value):
			withheld = append(withheld, name)
		case strings.HasPrefix(name, "GIT_CONFIG"), b.movesOwnFolder(name) && access != Writable && access != Layered:
			own = append(own, name)
		default:
			b.plan.Env[name] = Var{FromHost: true, Rule: exportRule}
			if filepath.IsAbs(value) && (access == Absent || access == Hidden) && !b.TooWide(value) && b.Host.Tree.Exists(value) {
				b.gap(Gap{
					Fact: name + ", which .envrc exports, names a path that is not in a box",
					Fix:  "`boxenv explain \"$" + name + "\"` gives the setting that lets it in",
				})
			}
		}
	}
	withheld = b.withoutReadable(withheld)
	withheld = slices.DeleteFunc(withheld, func(name string) bool { // Its own file's gap names it.
		return slices.ContainsFunc(b.plan.EnvFiles, func(c EnvFile) bool { return !c.IsScript && slices.Contains(c.Withheld, name) })
	})
	if len(withheld) > 0 {
		file := filepath.Join(b.Host.Tree.Canonical(strings.TrimPrefix(b.Host.Env["DIRENV_DIR"], "-")), envrcfile.Name)
		b.gap(Gap{
			Fact: "withheld from what .envrc exports: " + strings.Join(withheld, ", "),
			Fix:  "`" + b.importCommand(file) + "` makes them keys, or " + policy.Command("env.pass", withheld[0]) + " passes one as it is",
		})
	}
	if len(own) > 0 {
		b.gap(Gap{
			Fact: "a box has its own in place of what .envrc exports as " + strings.Join(own, ", "),
			Fix:  policy.Command("env.pass", own[0]) + " passes yours",
		})
	}
}

// withoutReadable says which of names are spelled out in a file that direnv loads and a box sees, such as a tracked one,
// and returns the others.
func (b *builder) withoutReadable(names []string) []string {
	for _, path := range b.DirenvFiles {
		if access, _ := b.plan.Access(path); len(names) == 0 || access == Hidden {
			continue
		}
		content, _ := b.Host.Tree.Read(path, text.MaxFile) // It may be a folder.
		var spelled []string
		names = slices.DeleteFunc(names, func(name string) bool {
			found := bytes.Contains(content, []byte(name+"=")) && bytes.Contains(content, []byte(b.Host.Env[name]))
			if found {
				spelled = append(spelled, name)
			}
			return found
		})
		if len(spelled) > 0 {
			b.gap(Gap{
				Fact: "not set in a box, which can still read them in " + b.Project.Relative(path) + ": " + strings.Join(spelled, ", "),
				Fix:  "`" + b.importCommand(filepath.Join(b.Project.Root, envrcfile.Name)) + "` makes them keys; then take any secret out of that file",
			})
		}
	}
	return names
}

// IsPlain is plain.Is for a variable of the host's. The paths of the project and the home are no secret, whatever they look like.
func (s Inputs) IsPlain(name, value string) bool {
	return plain.Is(name, strings.NewReplacer(s.Project.Root, "/project", s.Project.Dirs.Home+"/", "/home/").Replace(value))
}

// hasOwnRule reports a variable that the rules for a registry or an agent have dealt with.
func (b *builder) hasOwnRule(name string) bool {
	for _, tool := range b.Policy.Profiles.Registries {
		if tool.Takes(name) {
			return true
		}
	}
	for _, agent := range b.Policy.Profiles.Agents {
		if agent.DirVar == name {
			return true
		}
	}
	return false
}

// movesOwnFolder reports a variable that names a folder which programs must be able to write, and which a box has anyway.
func (b *builder) movesOwnFolder(name string) bool {
	for _, cache := range b.Policy.Profiles.Caches {
		if slices.ContainsFunc(cache.From, func(from string) bool { return strings.HasPrefix(from+"/", "$"+name+"/") }) {
			return true
		}
	}
	return text.Matches([]string{"XDG_*_HOME", "XDG_RUNTIME_DIR", "TMPDIR", "TMP", "TEMP", "TEMPDIR"}, name)
}
