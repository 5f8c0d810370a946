// Package patch puts the changes to a work tree into words.
package patch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"boxenv/hooks"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/ui"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitfacts"
)

const maxPatchFile = 1 << 20

// Printer prints changes as a unified diff.
type Printer struct {
	ui.UI

	Mask Mask // without one no content is shown
}

// Mask takes the project's keys out of a text.
type Mask func(string) string

// Masking returns the Mask for secrets.
func Masking(secrets []hooks.Secret) Mask {
	longestFirst := slices.SortedFunc(slices.Values(secrets), func(a, b hooks.Secret) int { return cmp.Compare(b.Length, a.Length) })
	return func(text string) string {
		data := []byte(text)
		for _, secret := range longestFirst {
			var masked []byte
			for at := secret.Index(data); at >= 0; at = secret.Index(data) {
				masked, data = append(append(masked, data[:at]...), "<the value of "+secret.Name+">"...), data[at+secret.Length:]
			}
			if masked != nil {
				data = append(masked, data...)
			}
		}
		return string(data)
	}
}

// capped keeps the start of what is written to it.
type capped struct{ data []byte }

var errTooLarge = errors.New("too large to show")

func (c *capped) Write(data []byte) (int, error) {
	if len(c.data)+len(data) > maxPatchFile {
		return 0, errTooLarge
	}
	c.data = append(c.data, data...)
	return len(data), nil
}

// Side writes one version of a file.
type Side func(io.Writer) error

// Sides returns the two versions of a change.
type Sides func(checkpoint.Change) (before, after Side)

// OnDisk is the side for a file or link under top, which a box may have written.
func OnDisk(top, path string) Side {
	return func(to io.Writer) error {
		return store.Under(hostfs.Tree{}.Canonical(top), path, func(root *os.Root, path string) error {
			target, err := root.Readlink(path)
			data := []byte(target)
			if err != nil {
				// A link that has just taken its place could lead to a file whose content is never shown.
				open := func(path string, _ int, _ fs.FileMode) (*os.File, error) { return hostfs.OpenIn(root, path) }
				if data, err = store.Read(open, path, maxPatchFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
			_, err = to.Write(data)
			return err
		})
	}
}

// Stored is the side for a node of a checkpoint.
func Stored(contents checkpoint.Contents, c *checkpoint.Checkpoint, node checkpoint.Node) Side {
	return func(to io.Writer) error {
		if node.Hash == "" {
			return nil
		}
		return contents.Write(to, c, node)
	}
}

// File prints how one file has changed.
func (p Printer) File(path string, before, after Side) {
	var was, now capped
	err := before(&was)
	if err == nil {
		err = after(&now)
	}
	switch {
	case p.Mask == nil:
	case strings.HasPrefix(filepath.Base(path), ".env") && filepath.Base(path) != ".envrc":
		p.Print("(not shown, because it may hold secrets)")
	case err != nil:
		p.Print("(not shown: it is too large, or cannot be read)")
	case bytes.IndexByte(was.data, 0) >= 0 || bytes.IndexByte(now.data, 0) >= 0:
		p.Print("(binary)")
	default:
		patch := diff.Diff("a", []byte(p.Mask(string(was.data))), "b", []byte(p.Mask(string(now.data))))
		lines := strings.Split(strings.TrimSuffix(string(patch), "\n"), "\n")
		for _, line := range lines[min(3, len(lines)):] {
			p.Show(ui.Patch, line)
		}
	}
}

// Commits returns a line for each.
func (p Printer) Commits(commits []gitfacts.Commit) (lines []string) {
	for i := 0; i < len(commits) && p.Mask != nil; i++ {
		lines = append(lines, p.Mask(fmt.Sprintf("%.7s %s (%s)", commits[i].Hash, commits[i].Subject, commits[i].Author)))
	}
	return lines
}

// Changes prints the commits, and then each file.
func (p Printer) Changes(changes checkpoint.Changes, sides Sides) {
	for _, change := range changes.Repos {
		for _, part := range repoParts(change) {
			p.Show(ui.Title, "changed "+part)
		}
		for _, line := range p.Commits(change.Commits) {
			p.Print("  " + line)
		}
		p.settings(change)
		p.rules(change)
	}
	for _, move := range changes.Moves {
		p.Show(ui.Title, "moved "+move.Was+" to "+move.Now)
	}
	for _, change := range changes.Files {
		if change.IsFolder() {
			continue
		}
		title := verbOf(change) + " " + change.Path
		if change.Old.Path != "" && change.New.Path != "" && change.Old.Mode != change.New.Mode {
			title += fmt.Sprintf(" (%v is now %v)", change.Old.Mode, change.New.Mode)
		} else if (change.Old.Mode|change.New.Mode)&fs.ModeSymlink != 0 {
			title += " (a link)"
		}
		p.Show(ui.Title, title)
		if change.Old.Ignored || change.New.Ignored {
			p.Print("(not shown, because git ignores it)")
		} else if change.Old.Hash != change.New.Hash {
			before, after := sides(change)
			p.File(change.Path, before, after)
		}
	}
}
