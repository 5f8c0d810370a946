package patch

import (
	"bytes"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/workspace/checkpoint"
)

// This file prints the changes to git's settings, and to its files of patterns.

// settingParts names each of git's settings that has changed.
func settingParts(repo checkpoint.RepoChange) []string {
	var parts []string
	for _, name := range repo.Settings {
		parts = append(parts, "git setting "+name.String())
	}
	return parts
}

// printSettings prints each setting that has changed, with its old and new values.
func (p Printer) printSettings(repo checkpoint.RepoChange) {
	for i, part := range settingParts(repo) {
		title := "changed " + part
		if p.Mask == nil {
			p.Show(ui.Title, title)
			continue
		}

		name := repo.Settings[i]
		p.Show(ui.Title, p.Mask(title))
		p.printValues("-", repo.Old.Shown(name))
		p.printValues("+", repo.New.Shown(name))
	}
}

// printValues puts sign before each line of each value.
func (p Printer) printValues(sign string, values []string) {
	for _, value := range values {
		masked := strings.TrimSuffix(p.Mask(value), "\n")
		for line := range strings.SplitSeq(masked, "\n") {
			p.Show(ui.Patch, sign+line)
		}
	}
}

// printPatternFiles prints the changes to files such as info/exclude, since they decide what git overlooks.
func (p Printer) printPatternFiles(repo checkpoint.RepoChange) {
	if !repo.Rest || isUnreadable(repo) {
		return
	}

	paths := slices.Collect(maps.Keys(repo.Old.Files))
	paths = slices.AppendSeq(paths, maps.Keys(repo.New.Files))
	slices.Sort(paths)

	for _, path := range slices.Compact(paths) {
		was := repo.Old.Files[path].Data
		now := repo.New.Files[path].Data
		if filepath.Base(filepath.Dir(path)) != "info" || bytes.Equal(was, now) {
			continue
		}
		p.Show(ui.Title, "changed git's info/"+filepath.Base(path))
		p.File(path, inMemory(was), inMemory(now))
	}
}

// WithoutPasswords returns a Printer for a git config, which also takes the user and the password out of each URL. It
// takes out only characters that no shell would act on, so that a command cannot hide there from a review.
func (p Printer) WithoutPasswords() Printer {
	if p.Mask == nil {
		return p
	}

	maskKeys := p.Mask
	login := regexp.MustCompile(`(https?://)[\w.%:~+=-]+@`)
	p.Mask = func(text string) string { return login.ReplaceAllString(maskKeys(text), "${1}<login>@") }
	return p
}
