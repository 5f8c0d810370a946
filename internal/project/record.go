package project

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"boxenv/internal/base/store"
	"boxenv/internal/base/ui"
)

const (
	recordName    = "project.json"
	recordVersion = 1
)

// ErrRecord reports a record that cannot be read, or that is gone.
var ErrRecord = errors.New("cannot tell whether this project is enrolled")

// Record is what `init` did, so that `deinit` can undo it. Its paths are bytes, because a path need not be UTF-8.
type Record struct {
	Trees []Enrolment `json:"trees"`
	// Hooks lists the folders in which boxenv's git hooks were installed.
	Hooks []HookFolder `json:"hooks,omitempty"`
}

// Enrolment is one enrolled work tree.
type Enrolment struct {
	Root []byte `json:"root"`
	// CreatedEnvrc is set if the work tree had no .envrc before `init`.
	CreatedEnvrc bool `json:"created_envrc"`
}

// HookFolder is one folder of git hooks.
type HookFolder struct {
	Path []byte `json:"path"`
	// Created is set if boxenv made the folder.
	Created bool `json:"created"`
}

// Enrolled reports whether any work tree of the project is enrolled.
func (r Record) Enrolled() bool { return len(r.Trees) > 0 }

// treeIndex returns the index of a work tree in Trees, or -1.
func (r Record) treeIndex(root string) int {
	return slices.IndexFunc(r.Trees, func(e Enrolment) bool { return string(e.Root) == root })
}

// treesExcept returns a copy of Trees without one work tree.
func (r Record) treesExcept(root string) []Enrolment {
	return slices.DeleteFunc(slices.Clone(r.Trees), func(e Enrolment) bool { return string(e.Root) == root })
}

// isInRecord reports whether `init` has been run in this very work tree.
func (p Project) isInRecord() bool { return p.Record.treeIndex(p.Root) >= 0 }

// CreatedEnvrc reports whether `init` created .envrc in this work tree.
func (p Project) CreatedEnvrc() bool {
	at := p.Record.treeIndex(p.Root)
	return at >= 0 && p.Record.Trees[at].CreatedEnvrc
}

// Enrol adds this work tree to the record. If an earlier `init` created its .envrc, that stays on record.
func (p *Project) Enrol(createdEnvrc bool) error {
	return p.editRecord(func(r *Record) {
		own := Enrolment{Root: []byte(p.Root), CreatedEnvrc: createdEnvrc || p.CreatedEnvrc()}
		r.Trees = append(r.treesExcept(p.Root), own)
	})
}

// Withdraw undoes Enrol.
func (p *Project) Withdraw() error {
	return p.editRecord(func(r *Record) { r.Trees = r.treesExcept(p.Root) })
}

// EditHooks changes the record of the hooks' folders.
func (p *Project) EditHooks(edit func([]HookFolder) []HookFolder) error {
	return p.editRecord(func(r *Record) { r.Hooks = edit(r.Hooks) })
}

// editRecord reads p.Record again under its lock, has edit change it, and saves it. A damaged record starts empty.
func (p *Project) editRecord(edit func(*Record)) error {
	return store.Locked(p.recordLock(), func() error {
		err := p.loadRecord()
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			return err
		}
		edit(&p.Record)
		return store.Save(p.recordFile(), recordVersion, p.Record)
	})
}

// loadRecord sets p.Record. After an error, which is always an ErrRecord, that is empty.
func (p *Project) loadRecord() error {
	record, err := p.readRecord()
	if err == nil {
		p.Record = record
		return nil
	}

	p.Record = Record{}
	err = fmt.Errorf("%w: %w", ErrRecord, err)
	if errors.Is(err, store.ErrDamaged) {
		return ui.WithHint(err, "run `boxenv init` in "+p.Root+" to write it again")
	}
	return err
}

func (p Project) readRecord() (Record, error) {
	record, err := store.Load[Record](p.recordFile(), recordVersion)
	if err != nil || record.Enrolled() {
		return record, err
	}
	// The lock's file is made with the first record and stays. Without the record, it shows that one has been lost.
	if exists(p.recordLock()) && !exists(p.recordFile()) {
		return record, fmt.Errorf("%s is gone or %w", p.recordFile(), store.ErrDamaged)
	}
	return record, nil
}

func (p Project) recordLock() string { return filepath.Join(p.State(), "project.lock") }

func (p Project) recordFile() string { return filepath.Join(p.State(), recordName) }

// Roots lists the enrolled work trees of the project that has the given state folder.
// It is for listings and hints, and passes over a record that cannot be read.
func Roots(state string) []string {
	record, _ := store.Load[Record](filepath.Join(state, recordName), recordVersion)
	var roots []string
	for _, tree := range record.Trees {
		roots = append(roots, string(tree.Root))
	}
	return roots
}
