package project

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/ui"
)

const recordVersion = 1

// ErrRecord reports a record that cannot be read, or is gone.
var ErrRecord = errors.New("cannot tell whether this project is enrolled")

// Record is what `init` did, so that `deinit` can undo it.
type Record struct {
	Trees []Enrolment `json:"trees"`
	// Hooks are the folders in which boxenv's git hooks were installed.
	Hooks []HookFolder `json:"hooks,omitempty"`
}

// Enrolment is one enrolled work tree.
type Enrolment struct {
	Root         []byte `json:"root"` // bytes, because a path need not be UTF-8
	CreatedEnvrc bool   `json:"created_envrc"`
}

// HookFolder is one folder of git hooks.
type HookFolder struct {
	Path    []byte `json:"path"`
	Created bool   `json:"created"`
}

// EditHooks changes the record of the hooks' folders.
func (p *Project) EditHooks(edit func([]HookFolder) []HookFolder) error {
	return p.update(func() []Enrolment {
		p.Record.Hooks = edit(p.Record.Hooks)
		return p.Record.Trees
	})
}

// Enrolled reports whether any work tree of the project is enrolled.
func (r Record) Enrolled() bool { return len(r.Trees) > 0 }

// CreatedEnvrc reports whether `init` created .envrc in this work tree.
func (p Project) CreatedEnvrc() bool {
	return slices.ContainsFunc(p.Record.Trees, func(e Enrolment) bool { return p.is(e) && e.CreatedEnvrc })
}

func (p Project) enrolledHere() bool { return slices.ContainsFunc(p.Record.Trees, p.is) }

func (p Project) is(e Enrolment) bool { return string(e.Root) == p.Root }

// Enrol records this work tree.
func (p *Project) Enrol(createdEnvrc bool) error {
	return p.update(func() []Enrolment {
		return append(p.others(), Enrolment{[]byte(p.Root), createdEnvrc || p.CreatedEnvrc()})
	})
}

// Withdraw undoes Enrol.
func (p *Project) Withdraw() error { return p.update(func() []Enrolment { return p.others() }) }

func (p Project) others() []Enrolment { return slices.DeleteFunc(slices.Clone(p.Record.Trees), p.is) }

func (p *Project) update(trees func() []Enrolment) error {
	return store.Locked(p.recordLock(), func() error {
		if err := p.load(); err != nil && !errors.Is(err, store.ErrDamaged) {
			return err
		}
		p.Record.Trees = trees()
		return store.Save(p.recordFile(), recordVersion, p.Record)
	})
}

func (p *Project) load() (err error) {
	p.Record, err = store.Load[Record](p.recordFile(), recordVersion)
	// Its lock shows that there has been one.
	if tree := (hostfs.Tree{}); err == nil && !p.Record.Enrolled() && tree.Exists(p.recordLock()) && !tree.Exists(p.recordFile()) {
		err = fmt.Errorf("%s is gone or %w", p.recordFile(), store.ErrDamaged)
	}
	if err == nil {
		return nil
	}
	if p.Record, err = (Record{}), fmt.Errorf("%w: %w", ErrRecord, err); errors.Is(err, store.ErrDamaged) {
		return ui.WithHint(err, "run `boxenv init` in "+p.Root+" to write it again")
	}
	return err
}

func (p Project) recordLock() string { return filepath.Join(p.State(), "project.lock") }

func (p Project) recordFile() string { return filepath.Join(p.State(), "project.json") }

// Roots returns the enrolled work trees of the project with a state folder.
func Roots(state string) []string {
	record, _ := store.Load[Record](filepath.Join(state, "project.json"), recordVersion) // Then none is known.
	var roots []string
	for _, tree := range record.Trees {
		roots = append(roots, string(tree.Root))
	}
	return roots
}
