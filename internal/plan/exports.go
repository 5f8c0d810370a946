package plan

import (
	"path/filepath"
	"strings"

	"boxenv/internal/base/envrcfile"
	"boxenv/internal/base/plain"
	"boxenv/internal/base/text"
	"boxenv/internal/policy"
)

// This file gives a box the plain variables that the project's .envrc exports.

// ownFolderVariables name folders that programs must be able to write, and that a box has anyway.
var ownFolderVariables = []string{"XDG_*_HOME", "XDG_RUNTIME_DIR", "TMPDIR", "TMP", "TEMP", "TEMPDIR"}

// IsPlain is plain.Is for a variable of the host's. The paths of the project and of the home are no secret, however
// random their names are.
func (in Inputs) IsPlain(name, value string) bool {
	knownPaths := strings.NewReplacer(in.Project.Root, "/project", in.Project.Dirs.Home+"/", "/home/")
	return plain.Is(name, knownPaths.Replace(value))
}

// passExports comes last, so that what .envrc exports neither replaces another rule's variable nor has a say in any
// rule.
func (b *builder) passExports(secrets hostSecrets) {
	if b.Policy.NoEnvFiles {
		return
	}
	if err := b.run.EnvSources.Unknown; err != nil {
		b.addGap(Gap{Fact: "a box gets nothing from .envrc: " + err.Error(), Fix: "open a new shell", Repeat: true})
	}

	var withheld, replaced []string
	for _, name := range b.run.EnvSources.Exports {
		if !b.isLeftToExports(name) {
			continue
		}
		value, isPlain := secrets.plainValue(name)
		switch {
		case !isPlain:
			withheld = append(withheld, name)
		case b.hasOwnInPlaceOf(name, value):
			replaced = append(replaced, name)
		default:
			b.passExport(name, value)
		}
	}

	b.sayWithheldExports(b.sayReadableExports(withheld, secrets))
	if len(replaced) > 0 {
		b.addGap(Gap{
			Fact: "a box has its own in place of what .envrc exports as " + strings.Join(replaced, ", "),
			Fix:  policy.Command("env.pass", replaced[0]) + " passes yours",
		})
	}
}

// isLeftToExports reports a variable that may be passed, and that no other rule has set or left out on purpose.
func (b *builder) isLeftToExports(name string) bool {
	if b.isSet(name) || isNeverPassed(name) || !plain.IsName(name) {
		return false
	}
	for _, tool := range b.Policy.Profiles.Registries {
		if tool.Takes(name) {
			return false
		}
	}
	for _, profile := range b.Policy.Profiles.Agents {
		if profile.DirVar == name {
			return false
		}
	}
	return true
}

// hasOwnInPlaceOf reports a variable that would break something which the box has of its own: its git config, or a
// folder that programs must be able to write.
func (b *builder) hasOwnInPlaceOf(name, value string) bool {
	if strings.HasPrefix(name, "GIT_CONFIG") {
		return true
	}
	if !text.Matches(ownFolderVariables, name) && !b.movesCache(name) {
		return false
	}
	access := b.accessToValue(value)
	return access != Writable && access != Layered
}

// movesCache reports a variable that tells a package manager where its cache is.
func (b *builder) movesCache(name string) bool {
	for _, cache := range b.Policy.Profiles.Caches {
		for _, from := range cache.From {
			if strings.HasPrefix(from+"/", "$"+name+"/") {
				return true
			}
		}
	}
	return false
}

// accessToValue takes a variable's value for a path, and returns what the box can do with that.
func (b *builder) accessToValue(value string) Access {
	access, _ := b.plan.Access(b.Host.Tree.Canonical(filepath.Join("/", value)))
	return access
}

// passExport passes a plain variable, and says if it names a path that only the host has.
func (b *builder) passExport(name, value string) {
	b.plan.Env[name] = Var{FromHost: true, Rule: ByExport.Rule()}

	if !filepath.IsAbs(value) || b.TooWide(value) || !b.Host.Tree.Exists(value) {
		return
	}
	if access := b.accessToValue(value); access == Absent || access == Hidden {
		b.addGap(Gap{
			Fact: name + ", which .envrc exports, names a path that is not in a box",
			Fix:  "`boxenv explain \"$" + name + "\"` gives the setting that lets it in",
		})
	}
}

// sayReadableExports says which of the withheld variables are spelled out in a file that direnv loads and a box sees,
// such as a tracked one. It returns the others.
func (b *builder) sayReadableExports(withheld []string, secrets hostSecrets) []string {
	for _, path := range b.run.DirenvFiles {
		if len(withheld) == 0 {
			break
		}
		if access, _ := b.plan.Access(path); access == Hidden {
			continue
		}

		// The path may be a folder, which then has no content.
		script, _ := b.Host.Tree.Read(path, text.MaxFile)
		var readable []string
		for _, name := range withheld {
			if secrets.isSpelledOut(script, name) {
				readable = append(readable, name)
			}
		}
		if len(readable) == 0 {
			continue
		}

		withheld = without(withheld, readable)
		command := b.importCommand(filepath.Join(b.Project.Root, envrcfile.Name))
		b.addGap(Gap{
			Fact: "not set in a box, which can still read them in " + b.Project.Relative(path) + ": " +
				strings.Join(readable, ", "),
			Fix: "`" + command + "` makes them keys; then take any secret out of that file",
		})
	}
	return withheld
}

// sayWithheldExports names the withheld variables, apart from those that the gap of their own env file names.
func (b *builder) sayWithheldExports(withheld []string) {
	for _, file := range b.plan.EnvFiles {
		if !file.IsScript {
			withheld = without(withheld, file.Withheld)
		}
	}
	if len(withheld) == 0 {
		return
	}

	// direnv puts a dash before the folder whose .envrc it has loaded.
	loadedDir := b.Host.Tree.Canonical(strings.TrimPrefix(b.Host.Env["DIRENV_DIR"], "-"))
	command := b.importCommand(filepath.Join(loadedDir, envrcfile.Name))
	passFix := policy.Command("env.pass", withheld[0])
	b.addGap(Gap{
		Fact: "withheld from what .envrc exports: " + strings.Join(withheld, ", "),
		Fix:  "`" + command + "` makes them keys, or " + passFix + " passes one as it is",
	})
}
