// Package patch puts the changes to a work tree into words: as a summary, as a list, or as a unified diff.
//
// What it prints may end up in a log or on a shared screen. So it masks the project's keys, and never shows the content
// of an env file or of a file that git ignores.
package patch

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"boxenv/internal/base/envrcfile"
	"boxenv/internal/base/ui"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitfacts"
)

// Printer prints changes as a unified diff.
type Printer struct {
	ui.UI

	// Mask is nil if the project's keys are unknown. No content is shown then.
	Mask Mask
}

// Changes prints what has changed in each repository, what has been moved, and then each file.
func (p Printer) Changes(changes checkpoint.Changes, sides Sides) {
	for _, repo := range changes.Repos {
		p.printRepo(repo)
	}
	for _, move := range changes.Moves {
		p.Show(ui.Title, "moved "+move.Was+" to "+move.Now)
	}
	for _, change := range changes.Files {
		if !change.IsFolder() {
			p.printChange(change, sides)
		}
	}
}

func (p Printer) printRepo(repo checkpoint.RepoChange) {
	for _, part := range repoParts(repo) {
		p.Show(ui.Title, "changed "+part)
	}
	for _, line := range p.Commits(repo.Commits) {
		p.Print("  " + line)
	}
	p.printSettings(repo)
	p.printPatternFiles(repo)
}

// Commits returns a line for each commit. Without a Mask it returns none, since a subject may contain a key.
func (p Printer) Commits(commits []gitfacts.Commit) []string {
	if p.Mask == nil {
		return nil
	}

	var lines []string
	for _, commit := range commits {
		line := fmt.Sprintf("%.7s %s (%s)", commit.Hash, commit.Subject, commit.Author)
		lines = append(lines, p.Mask(line))
	}
	return lines
}

func (p Printer) printChange(change checkpoint.Change, sides Sides) {
	p.Show(ui.Title, titleOf(change))

	if change.Old.Ignored || change.New.Ignored {
		p.Print("(not shown, because git ignores it)")
		return
	}
	if change.Old.Hash != change.New.Hash {
		before, after := sides(change)
		p.File(change.Path, before, after)
	}
}

func titleOf(change checkpoint.Change) string {
	title := string(verbOf(change)) + " " + change.Path
	was := change.Old
	now := change.New

	if was.Exists() && now.Exists() && was.Mode != now.Mode {
		return fmt.Sprintf("%s (%v is now %v)", title, was.Mode, now.Mode)
	}
	if (was.Mode|now.Mode)&fs.ModeSymlink != 0 {
		return title + " (a link)"
	}
	return title
}

// File prints how the content of one file has changed, or why that is not shown.
func (p Printer) File(path string, before, after Side) {
	if p.Mask == nil {
		return
	}
	if isEnvFile(path) {
		p.Print("(not shown, because it may hold secrets)")
		return
	}

	was, now, err := readSides(before, after)
	if err != nil {
		p.Print("(not shown: it is too large, or cannot be read)")
		return
	}
	if isBinary(was) || isBinary(now) {
		p.Print("(binary)")
		return
	}

	// The texts are masked before they are compared, since a diff could split a key that has several lines.
	for _, line := range hunks(p.Mask(string(was)), p.Mask(string(now))) {
		p.Show(ui.Patch, line)
	}
}

func isEnvFile(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, ".env") && name != envrcfile.Name
}

func isBinary(data []byte) bool { return bytes.IndexByte(data, 0) >= 0 }

// hunks returns the lines of a unified diff without its header. There are none if the texts are the same.
//
// go-git's diff encoder is not used. It computes no diff, so it would need sergi/go-diff and adapter types. By its
// source, its output also differs: it writes "@@ -1 +1 @@" for "@@ -1,1 +1,1 @@", and adds a line of context after the
// "@@".
func hunks(was, now string) []string {
	const headerLines = 3

	unified := diff.Diff("a", []byte(was), "b", []byte(now))
	lines := strings.Split(strings.TrimSuffix(string(unified), "\n"), "\n")
	if len(lines) <= headerLines {
		return nil
	}
	return lines[headerLines:]
}

func readSides(before, after Side) (was, now []byte, err error) {
	var first, second limitedBuffer
	if err := before(&first); err != nil {
		return nil, nil, err
	}
	if err := after(&second); err != nil {
		return nil, nil, err
	}
	return first.data, second.data, nil
}

// maxShown is the size of the largest file whose content is shown.
const maxShown = 1 << 20

var errTooLarge = errors.New("too large to show")

// limitedBuffer keeps what is written to it, and fails once that would pass maxShown.
type limitedBuffer struct {
	data []byte
}

func (b *limitedBuffer) Write(data []byte) (int, error) {
	if len(b.data)+len(data) > maxShown {
		return 0, errTooLarge
	}
	b.data = append(b.data, data...)
	return len(data), nil
}
