package policy

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/host/boundary"
	"boxenv/internal/project"
)

// Scope is one of the config files.
type Scope int

// The files, in the order in which they apply.
const (
	Global    Scope = iota + 1 // the user's, for every project
	Committed                  // FileName
	Local                      // LocalFile
)

const localOrigin = "your settings for this project"

// Path returns the file's place.
func (s Scope) Path(proj project.Project) string {
	switch s { //nolint:exhaustive // Local is the rest.
	case Global:
		return proj.Dirs.ConfigFile()
	case Committed:
		return filepath.Join(proj.Root, FileName)
	}
	return LocalFile(proj)
}

// Origin is what a rule calls the file.
func (s Scope) Origin(proj project.Project) string {
	return map[Scope]string{Global: s.Path(proj), Committed: FileName, Local: localOrigin}[s]
}

// Entries returns what the file says, whether or not that is approved.
func (s Scope) Entries(proj project.Project) ([]Entry, error) {
	content, _, err := readConfig(s.Path(proj))
	if err != nil {
		return nil, err
	}
	f, err := parse[file](content)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", s.Path(proj), text.Clip(err.Error()))
	}
	return f.entries(s.Origin(proj)), nil
}

// Edit is a change to one file, which is made only if runs that work now would still work.
type Edit struct {
	Project project.Project // has no root for a Global edit outside any
	Scope   Scope
	Change  func(Text) (Text, error)
	Others  []project.Project                   // that the file concerns too
	Check   func(project.Project, Policy) error // what else would refuse a run; may be nil
}

// Edited is how an Edit went.
type Edited struct {
	Changed    bool
	Unapproved bool  // it changed a FileName that was not approved, and still is not
	Blocked    error // why the project's runs were refused before, and still are
}

// EditLocal changes LocalFile.
func EditLocal(proj project.Project, change func(Text) Text) error {
	_, err := Edit{Project: proj, Scope: Local, Change: func(t Text) (Text, error) { return change(t), nil }}.Apply()
	return err
}

// Apply makes the change.
func (e Edit) Apply() (result Edited, _ error) {
	lock := filepath.Join(e.Project.State(), "config.lock")
	if e.Scope == Global {
		lock = filepath.Join(e.Project.Dirs.State, "config.lock")
	}
	err := store.Locked(lock, func() (err error) {
		result, err = e.apply(e.Scope.Path(e.Project))
		return err
	})
	return result, err
}

func (e Edit) apply(path string) (result Edited, _ error) {
	if err := boundary.CheckWay(path); err != nil {
		return result, ui.WithHint(fmt.Errorf("nothing was changed: %w", err), "if you made that link, edit its target by hand")
	}
	before, exists, err := readConfig(path)
	if err != nil {
		return result, err
	}
	// The text as it is saved, unless that is UTF-16 or has line ends that TOML lacks.
	mark, saved := "", before
	if data, _ := store.Read(os.OpenFile, path, text.MaxFile); strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n") == before {
		saved = strings.TrimPrefix(string(data), "\ufeff")
		mark = strings.TrimSuffix(string(data), saved)
	}
	if _, err := parse[file](before); err != nil && !isTOML(before) {
		return result, ui.WithHint(fmt.Errorf("%s: %s", path, text.Clip(err.Error())), "correct that in an editor first")
	}
	if !exists && e.Scope == Local {
		saved = "# Your settings for " + text.Printable(e.Project.Identity()) + "\n"
	}
	edited, err := e.Change(Text(saved))
	if err != nil {
		return result, err
	}
	after := strings.ReplaceAll(string(edited), "\r\n", "\n")
	if result.Blocked, err = e.judge(before, after); err != nil || string(edited) == saved {
		return result, err
	}
	if result.Changed = true; e.Scope == Committed {
		// The user has typed the change, but has not seen the rest of a text that is not approved.
		config := ProjectConfig{exists, before, approvalsOf(e.Project)}
		if result.Unapproved = exists && !config.Approved(); !result.Unapproved {
			config.content = after
			if err := config.Approve(); err != nil {
				return result, err
			}
		}
	}
	return result, store.Write(path, []byte(mark+string(edited)), map[bool]os.FileMode{true: 0o644, false: 0o600}[e.Scope == Committed])
}

// judge returns what blocks the project's runs with either text, and why the change cannot be made.
func (e Edit) judge(before, after string) (blocked, refusal error) {
	if !isTOML(after) {
		return nil, fmt.Errorf("cannot make this change to %s, so edit it by hand", e.Scope.Path(e.Project))
	}
	for i, proj := range append([]project.Project{e.Project}, e.Others...) {
		problem := func(content string) error {
			p, err := load(proj, proposal{e.Scope, content})
			if err == nil && e.Check != nil && proj.Root != "" {
				err = e.Check(proj, p)
			}
			return err
		}
		switch err := problem(after); {
		case err == nil:
		case problem(before) == nil && i > 0:
			return nil, fmt.Errorf("nothing was changed, because runs in %s would be refused: %w", cmp.Or(proj.Root, "a new project"), err)
		case i == 0 && problem(before) == nil:
			return nil, fmt.Errorf("nothing was changed, because runs would be refused: %w", err)
		case i == 0:
			blocked = err
		}
	}
	if alone, err := e.Change(""); err == nil && blocked != nil { // One mistake is no reason to let in another.
		p := Default()
		if err := p.apply(string(alone), "nothing was changed"); err != nil {
			return nil, err
		}
	}
	return blocked, nil
}
