// Package configedit changes boxenv's config files in place. A change keeps the file's comments, layout and line ends,
// and is refused if runs that work now would stop working. Package policy says what the files mean.
//
// A box can write the project's config, and put a link in its place. So an edit follows no such link, and never makes
// a text approved whose other lines the user has not approved.
package configedit

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/host/boundary"
	"boxenv/internal/policy"
	"boxenv/internal/project"
)

// Edit is a change to one config.
type Edit struct {
	// Project has no root for a change to the global config that is made outside any project.
	Project project.Project
	Scope   policy.Scope
	// Change makes the new text from the old. It may be called more than once.
	Change func(Text) (Text, error)
	// Others lists further projects that the config concerns. One with no root stands for a new project.
	Others []project.Project
	// Check, if there is one, returns why else a run with these rules would be refused.
	Check func(project.Project, policy.Policy) error
}

// Result is how an Edit went.
type Result struct {
	Changed bool
	// Unapproved reports a change to a project's config that was not approved, and still is not.
	Unapproved bool
	// Blocked, if it is set, is why the project's runs were refused before, and still are.
	Blocked error
}

// Local changes the user's own config for one project.
func Local(proj project.Project, change func(Text) Text) error {
	edit := Edit{
		Project: proj,
		Scope:   policy.Local,
		Change:  func(t Text) (Text, error) { return change(t), nil },
	}
	_, err := edit.Apply()

	return err
}

// Apply makes the change, while no other process changes that config.
func (e Edit) Apply() (Result, error) {
	lockFolder := e.Project.State()
	if e.Scope == policy.Global {
		lockFolder = e.Project.Dirs.State
	}

	var result Result
	err := store.Locked(filepath.Join(lockFolder, "config.lock"), func() error {
		var err error
		result, err = e.applyLocked()
		return err
	})

	return result, err
}

func (e Edit) applyLocked() (Result, error) {
	old, err := e.read()
	if err != nil {
		return Result{}, err
	}

	edited, err := e.Change(old.text)
	if err != nil {
		return Result{}, err
	}
	content := withPlainLineEnds(string(edited))

	blocked, err := e.judge(old.content, content)
	if err != nil {
		return Result{}, err
	}

	result := Result{Changed: edited != old.text, Blocked: blocked}
	if !result.Changed {
		return result, nil
	}

	mode := fs.FileMode(0o600)
	if e.Scope == policy.Committed {
		mode = 0o644

		// The approval comes before the file, so that no launch in between is refused.
		result.Unapproved, err = e.carryApproval(old, content)
		if err != nil {
			return result, err
		}
	}

	return result, store.Write(e.Scope.Path(e.Project), []byte(old.byteOrderMark+string(edited)), mode)
}

// savedConfig is a config as it is before the change.
type savedConfig struct {
	exists bool
	// content is the text as package policy reads it.
	content string
	// text is what gets edited. It has the file's own line ends.
	text Text
	// byteOrderMark is the one with which the file starts, if it has one.
	byteOrderMark string
}

func (e Edit) read() (savedConfig, error) {
	const byteOrderMark = "\ufeff"

	path := e.Scope.Path(e.Project)
	if err := boundary.CheckWay(path); err != nil {
		return savedConfig{}, ui.WithHint(fmt.Errorf("nothing was changed: %w", err),
			"if you made that link, edit its target by hand")
	}

	content, exists, err := e.Scope.Read(e.Project)
	if err != nil {
		return savedConfig{}, err
	}
	if err := policy.CheckSyntax(content); err != nil {
		return savedConfig{}, ui.WithHint(fmt.Errorf("%s: %s", path, text.Clip(err.Error())),
			"correct that in an editor first")
	}

	saved := savedConfig{exists: exists, content: content, text: Text(content)}
	if !exists && e.Scope == policy.Local {
		// The file's name is only the project's ID, so its first line says which project that is.
		saved.text = Text("# Your settings for " + text.Printable(e.Project.Identity()) + "\n")
		return saved, nil
	}

	// The bytes of the file are kept, unless they are UTF-16, have line ends that TOML lacks, or cannot be read again.
	// In those cases they differ from content, which is saved in their place.
	data, _ := store.Read(os.OpenFile, path, text.MaxFile)
	raw, hasMark := strings.CutPrefix(string(data), byteOrderMark)
	if withPlainLineEnds(raw) == content {
		saved.text = Text(raw)
		if hasMark {
			saved.byteOrderMark = byteOrderMark
		}
	}

	return saved, nil
}

func withPlainLineEnds(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// carryApproval approves the new text of the project's config, unless the old one was not approved. The user has typed
// the change, but has not seen the rest of such a text.
func (e Edit) carryApproval(old savedConfig, content string) (unapproved bool, err error) {
	if old.exists && !policy.ProjectConfigOf(e.Project, old.content, true).Approved() {
		return true, nil
	}

	return false, policy.ProjectConfigOf(e.Project, content, true).Approve()
}

// judge compares the text before the change with the one after it. refusal is why the change cannot be made.
// blocked is what refuses the project's runs with either text.
func (e Edit) judge(before, after string) (blocked, refusal error) {
	if policy.CheckSyntax(after) != nil {
		return nil, fmt.Errorf("cannot make this change to %s, so edit it by hand", e.Scope.Path(e.Project))
	}

	blocked = e.whyRefused(e.Project, after)
	if blocked != nil && e.whyRefused(e.Project, before) == nil {
		return nil, fmt.Errorf("nothing was changed, because runs would be refused: %w", blocked)
	}

	for _, other := range e.Others {
		problem := e.whyRefused(other, after)
		if problem != nil && e.whyRefused(other, before) == nil {
			where := cmp.Or(other.Root, "a new project")
			return nil, fmt.Errorf("nothing was changed, because runs in %s would be refused: %w", where, problem)
		}
	}

	// An old mistake can hide a new one from the comparison above, and is no reason to let that in.
	if blocked != nil {
		if err := e.checkChangeAlone(); err != nil {
			return nil, fmt.Errorf("nothing was changed: %w", err)
		}
	}

	return blocked, nil
}

// whyRefused returns why a project's runs would be refused if the config had this content, or nil.
func (e Edit) whyRefused(proj project.Project, content string) error {
	rules, err := policy.Proposal{Scope: e.Scope, Content: content}.Load(proj)
	if err != nil {
		return err
	}
	if e.Check == nil || proj.Root == "" {
		return nil
	}

	return e.Check(proj, rules)
}

// checkChangeAlone returns what is wrong with the text that the change makes of an empty one.
func (e Edit) checkChangeAlone() error {
	alone, err := e.Change("")
	if err != nil {
		return nil //nolint:nilerr // A removal fails on an empty text, and brings no mistake in.
	}

	return policy.CheckConfig(string(alone))
}
