package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/term"

	"boxenv/hooks"
	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
)

const maxPatchFile = 1 << 20

// patcher prints changes as a unified diff, with the project's keys masked.
type patcher struct {
	mask   *strings.Replacer // nil if the keys cannot be read
	colour bool
}

func (h here) patcher() patcher {
	p := patcher{colour: term.IsTerminal(1) && os.Getenv("NO_COLOR") == ""}
	values, err := vaultOf(h.Project).Load()
	if err != nil {
		say("the files' content is not shown, because your keys could not be masked in it: " + err.Error())
		return p
	}
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Compare(len(values[b]), len(values[a])) }
	for _, name := range slices.SortedFunc(maps.Keys(values), longestFirst) {
		if len(values[name]) >= hooks.MinSecret {
			pairs = append(pairs, values[name], "<the value of "+name+">")
		}
	}
	p.mask = strings.NewReplacer(pairs...)
	return p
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

// side writes one version of a file.
type side func(io.Writer) error

// onDisk is the side for a file or link that a box may have written.
func onDisk(top, path string) side {
	return func(to io.Writer) error {
		root, err := os.OpenRoot(top)
		if err != nil {
			return err
		}
		defer root.Close()
		target, err := root.Readlink(path)
		data := []byte(target)
		if err != nil {
			if data, err = store.Read(root.OpenFile, path, maxPatchFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		_, err = to.Write(data)
		return err
	}
}

func stored(ctx context.Context, s checkpoint.Store, c *checkpoint.Checkpoint, node checkpoint.Node) side {
	return func(to io.Writer) error {
		if node.Hash == "" {
			return nil
		}
		return s.Content(ctx, to, c, node)
	}
}

func (p patcher) file(path string, before, after side) {
	var was, now capped
	err := cmp.Or(before(&was), after(&now))
	switch {
	case p.mask == nil:
	case strings.HasPrefix(filepath.Base(path), ".env") && filepath.Base(path) != ".envrc":
		out("(not shown, because it may hold secrets)")
	case err != nil:
		out("(not shown: it is too large, or cannot be read)")
	case bytes.IndexByte(was.data, 0) >= 0 || bytes.IndexByte(now.data, 0) >= 0:
		out("(binary)")
	default:
		patch := diff.Diff("a", []byte(p.mask.Replace(string(was.data))), "b", []byte(p.mask.Replace(string(now.data))))
		lines := strings.Split(strings.TrimSuffix(string(patch), "\n"), "\n")
		for _, line := range lines[min(3, len(lines)):] {
			p.line(map[byte]string{'+': "32", '-': "31", '@': "36"}[line[0]], line)
		}
	}
}

func (p patcher) line(colour, line string) {
	cells := strings.Split(line, "\t")
	for i := range cells {
		cells[i] = text.Printable(cells[i])
	}
	if line = strings.Join(cells, "\t"); p.colour && colour != "" {
		line = "\x1b[" + colour + "m" + line + "\x1b[m"
	}
	_, _ = io.WriteString(os.Stdout, line+"\n")
}

// changes prints the commits, and then each file. repo opens the repository that has the new commits.
func (p patcher) changes(ctx context.Context, changes checkpoint.Changes, repo func(git.Layout) git.Repo, sides func(checkpoint.Change) (side, side)) {
	for _, change := range changes.Repos {
		for _, part := range repoParts(change) {
			p.line("1", "changed "+part)
		}
		if tip := change.New.Commit(); tip != "" && p.mask != nil {
			commits, _ := repo(change.Old.Layout).Commits(ctx, tip, change.Old.Tips()) // The files below say what matters.
			for _, commit := range commits {
				out(fmt.Sprintf("  %.7s %s", commit.Hash, p.mask.Replace(commit.Subject)))
			}
		}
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
		p.line("1", title)
		if change.Old.Ignored || change.New.Ignored {
			out("(not shown, because git ignores it)")
		} else if change.Old.Hash != change.New.Hash {
			before, after := sides(change)
			p.file(change.Path, before, after)
		}
	}
}
