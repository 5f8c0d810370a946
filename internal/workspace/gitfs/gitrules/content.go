package gitrules

import (
	"path/filepath"
	"regexp"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git/gitindex"
)

// strategies matches git's own merge strategies. For any other name, git runs a program called git-merge-NAME.
const strategies = `(ort|recursive|resolve|octopus|ours|subtree)`

// simplePatterns says what a file of the class Simple may contain, by the last part of its path.
var simplePatterns = map[string]string{
	"HEAD":         `ref: refs/\S+\n?|[0-9a-f]{40}([0-9a-f]{24})?\n?`,
	"commondir":    `\.\./\.\.\n?`,
	"BISECT_NAMES": `( ?'[\w./*-]*')*\n?`,
	"strategy":     strategies + `\n?`,
	"opts": `(\[options\]\n|\t(strategy = ` + strategies + `|(no-commit|edit|signoff|record-origin|mainline|gpg-sign|` +
		`strategy-option|default-msg-cleanup|(allow|keep|drop)-[a-z-]+) = [\w=.@-]*)\n)*`,
	"apply-opt": `( '(-[Cp]\d+|--(reject|ignore-[a-z-]+|(whitespace|directory|exclude|include)=[\w./*-]+))')*\n?`,
}

// harmlessStep matches a line of a todo list that is empty, a comment, or a step that runs no command.
const harmlessStep = `\A[ \t]*([^a-z \t]|\z|(p|pick|r|reword|e|edit|s|squash|f|fixup|d|drop|l|label|t|reset|m|merge|` +
	`u|update-ref|b|break|noop|revert)\b)`

// Accepts reports whether the host's file at path may change from was to now. It judges the checked classes for which
// git need not be asked, and accepts nothing of any other class.
func (r Rules) Accepts(path string, class Class, was, now []byte) bool {
	switch class { //nolint:exhaustive // No other class passes here.
	case Simple:
		pattern := simplePatterns[filepath.Base(path)]
		return regexp.MustCompile(`\A(` + pattern + `)\z`).Match(now)
	case SharedIndex:
		return gitindex.IsSharedIndex(filepath.Base(path), now)
	case Todo:
		return addsNoCommand(was, now)
	case Pointer:
		return r.leadsToFilteredSubmodule(path, now)
	}
	return false
}

// addsNoCommand reports whether each line of a todo list is harmless or was there before.
func addsNoCommand(was, now []byte) bool {
	known := map[string]bool{}
	for line := range strings.Lines(string(was)) {
		known[line] = true
	}

	harmless := regexp.MustCompile(harmlessStep)
	for line := range strings.Lines(string(now)) {
		if !known[line] && !harmless.MatchString(line) {
			return false
		}
	}
	return true
}

// leadsToFilteredSubmodule reports whether a .git file names a submodule's git folder whose config the filter judges.
func (r Rules) leadsToFilteredSubmodule(path string, content []byte) bool {
	target, ok := strings.CutPrefix(strings.TrimSuffix(string(content), "\n"), "gitdir: ")
	if !ok {
		return false
	}
	// Git would not read such a path as we do: a .. after a link leads elsewhere, and these characters cut it short.
	if target != filepath.Clean(target) || strings.ContainsAny(target, "\r\n\x00") {
		return false
	}

	dir := PointerTarget(path, content)
	if r.RepositoryOf(dir) == "" || !r.IsSubmodule(dir) {
		return false
	}
	return hostfs.WithinAny(dir, r.Served) && r.Classify(dir+"/config") == Config
}

// PointerTarget returns the git folder that is named by the content of the .git file at path.
func PointerTarget(path string, content []byte) string {
	target := strings.TrimPrefix(strings.TrimSuffix(string(content), "\n"), "gitdir: ")
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(path), target)
}
