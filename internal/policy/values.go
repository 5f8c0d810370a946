package policy

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"boxenv/internal/base/envrcfile"
)

// This file checks and stores the values of the settings that have no file of their own.

// hostCommands lists the commands that boxenv itself needs on the host. None of them can have a wrapper.
var hostCommands = []string{"boxenv", "bwrap", "direnv", "git"}

func setAgents(p *Policy, a assignment) error {
	for _, name := range a.values {
		if !isCommandName(name) {
			return fmt.Errorf("agents holds %q, which is not the name of a command", name)
		}
		if slices.Contains(hostCommands, name) {
			return fmt.Errorf("agents cannot hold %s, which has to run on the host", name)
		}
	}
	p.Agents = slices.Clone(a.values)

	return nil
}

// isCommandName reports whether name can be that of a wrapper: a file that is not hidden, and is not read as a flag.
func isCommandName(name string) bool {
	if name == "" || name[0] == '.' || name[0] == '-' {
		return false
	}

	return !strings.ContainsAny(name, "/ \t\n\x00")
}

func addShares(p *Policy, a assignment) error {
	for _, value := range a.values {
		word := asWord(value)

		if _, known := p.Profiles.Shares[word]; !known {
			words := slices.Sorted(maps.Keys(p.Profiles.Shares))
			return fmt.Errorf("share cannot hold %q; it takes %s", word, strings.Join(words, ", "))
		}

		alreadyShared := slices.ContainsFunc(p.Share, func(rule Rule) bool { return rule.Value == word })
		if !alreadyShared {
			p.Share = append(slices.Clip(p.Share), Rule{Value: word, Origin: a.origin(), Scope: a.scope})
		}
	}

	return nil
}

func setFetch(p *Policy, a assignment) error {
	p.fetch = new(bool)

	return a.setBool(p.fetch)
}

func setVariable(p *Policy, a assignment) error {
	if err := checkVariablePattern(a.name); err != nil {
		return err
	}
	if strings.ContainsRune(a.value(), 0) {
		return fmt.Errorf("%s holds a zero byte", a.key)
	}

	p.Set[a.name] = Rule{Value: a.value(), Origin: "env.set in " + a.config, Scope: a.scope}

	return nil
}

// checkVariablePattern checks the name of a variable, which may have wildcards.
func checkVariablePattern(pattern string) error {
	if isPattern(pattern) && !strings.ContainsAny(pattern, "= \t\x00") {
		return nil
	}

	// What follows an equals sign may be a secret.
	start, _, _ := strings.Cut(pattern, "=")

	return fmt.Errorf("env holds an entry, starting %q, that is not the name of a variable", start)
}

// checkFilePattern checks a value of the lists under files.
func checkFilePattern(pattern string) error { return checkPatternIn("files", pattern) }

func checkPatternIn(key, pattern string) error {
	if !isTidyPattern(pattern) {
		return fmt.Errorf("%s holds %q, which is empty, padded with spaces or a broken pattern", key, pattern)
	}

	return nil
}

// checkProjectPath checks a pattern for paths below the project's root.
func checkProjectPath(pattern string) error {
	inHome := strings.HasPrefix(pattern, "~")

	if !isTidyPattern(pattern) || !isBelow(pattern) || inHome {
		return fmt.Errorf("%q is not a path inside the project; write it relative to the project's root", pattern)
	}

	return nil
}

// alwaysGuarded lists the names at the project's root that guard.allow cannot open to a box.
var alwaysGuarded = []string{".git", envrcfile.Name, FileName}

func checkGuardAllow(pattern string) error {
	if err := checkProjectPath(pattern); err != nil {
		return err
	}

	top, _, _ := strings.Cut(path.Clean(pattern), "/")
	if slices.Contains(alwaysGuarded, top) {
		return fmt.Errorf("guard.allow cannot hold %s, which decides how a box is made or what git runs", pattern)
	}

	return nil
}

// isTidyPattern reports a pattern with no space around it. One with such a space would silently match nothing.
func isTidyPattern(pattern string) bool {
	return isPattern(pattern) && pattern == strings.TrimSpace(pattern)
}

// isPattern reports a pattern that is neither empty nor broken.
func isPattern(pattern string) bool {
	_, err := path.Match(pattern, "")

	return err == nil && pattern != ""
}

// Literal spells a path as a pattern that matches it alone.
func Literal(path string) string {
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", `\`, `\\`).Replace(path)
}
