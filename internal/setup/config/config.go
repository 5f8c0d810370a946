// Package config is the work of `boxenv config`: it shows the settings in effect, and changes them in the user's files.
// The files' format, and which file may set what, are package policy's.
package config

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"boxenv/internal/base/ui"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/policy/configedit"
	"boxenv/internal/project"
	"boxenv/internal/session"
	"boxenv/internal/setup/wrappers"
	"boxenv/internal/wall/limit"
)

// noScope is the scope of a command that names no file.
const noScope policy.Scope = 0

// Files is the config files as `boxenv config` sees them.
type Files struct {
	*session.Session

	// scope is the file that the user has named. With noScope, all files are read, and policy.Local is edited.
	scope policy.Scope
}

// Open finds the project. It does without one for the user's global file, and for showing the settings in effect.
func Open(ctx context.Context, s *session.Session, scope policy.Scope, toEdit bool) (Files, error) {
	files := Files{Session: s, scope: scope}
	err := s.Find(ctx, project.Find)
	if !errors.Is(err, project.ErrNone) {
		return files, err
	}

	onlyShows := scope == noScope && !toEdit
	if scope == policy.Global || onlyShows {
		return files, nil
	}
	return files, ui.WithHint(err, "change to a project, or add --global for your settings in all of them")
}

func (f Files) inProject() bool { return f.Project.Root != "" }

// target returns the file that an edit changes.
func (f Files) target() policy.Scope {
	if f.scope == noScope {
		return policy.Local
	}
	return f.scope
}

// Entries returns the settings in effect or, if the user has named a file, those of that file.
// With an error, it still returns what could be read.
func (f Files) Entries() ([]policy.Entry, error) {
	if f.scope != noScope {
		return f.scope.Entries(f.Project)
	}

	all, err := f.entriesUpTo(policy.Local)
	committed, _ := policy.ReadProjectConfig(f.Project) // If it cannot be read, err says so.
	if f.inProject() && committed.Exists && !committed.Approved() {
		f.Warn(policy.ErrNotApproved)
	}
	return policy.InEffect(append(all, policy.Variables()...)), err
}

// entriesUpTo returns the entries of each file from the global one to last, in the order in which they apply.
// With an error, it still returns what could be read.
func (f Files) entriesUpTo(last policy.Scope) ([]policy.Entry, error) {
	var all []policy.Entry
	var errs []error
	for scope := policy.Global; scope <= last; scope++ {
		if scope != policy.Global && !f.inProject() {
			break
		}
		entries, err := scope.Entries(f.Project)
		all = append(all, entries...)
		errs = append(errs, err)
	}
	return all, errors.Join(errs...)
}

// edit applies a change of one setting to the target file. done says what has happened, up to the file's name.
func (f Files) edit(name, done string, change func(configedit.Text) (configedit.Text, error)) error {
	edit := configedit.Edit{Project: f.Project, Scope: f.target(), Change: change, Check: f.checkRunnable}
	if edit.Scope == policy.Global {
		edit.Others = f.projectsUnderGlobal()
	}
	result, err := edit.Apply()
	if err != nil {
		return err
	}
	if !result.Changed {
		f.Say("it is so already; nothing to change")
		return nil
	}

	f.Say(done + edit.Scope.Origin(f.Project))
	f.sayWhatIsLeft(result)
	f.sayIfOverridden(name)
	if name == "agents" {
		return f.rewriteWrappers()
	}
	return nil
}

// projectsUnderGlobal returns those for which a change of the global file has to be checked: each enrolled work
// tree, and last a project that is none, which stands for any other folder.
func (f Files) projectsUnderGlobal() []project.Project {
	dirs := f.Project.Dirs
	var projects []project.Project
	for _, tree := range slices.Backward(dirs.Trees()) {
		if !tree.Enrolled || tree.Gone {
			continue
		}
		// The runs of a project that cannot be opened are refused whatever its settings are.
		if p, err := project.At(dirs, tree.Root); err == nil {
			projects = append(projects, p)
		}
	}
	return append(projects, project.Project{Dirs: dirs})
}

// checkRunnable returns the reason why a run with these rules would be refused, whatever the state of its files.
func (f Files) checkRunnable(p project.Project, rules policy.Policy) error {
	inputs := plan.Inputs{Host: f.Host, Project: p, Policy: rules}
	inputs.Host.Dir = p.Root
	if _, err := plan.Build(inputs, plan.Run{Command: []string{"true"}, Writable: true}); err != nil {
		return err
	}

	group, err := limit.New(rules.Limits)
	if err != nil {
		return err
	}
	return group.Close()
}

// sayWhatIsLeft says what the user still has to do before a run has the changed setting.
func (f Files) sayWhatIsLeft(result configedit.Result) {
	if result.Unapproved {
		f.Warn(policy.ErrNotApproved)
	} else if f.scope == policy.Committed && f.Project.Git.Dir != "" {
		f.Hint("commit and push " + policy.FileName + " before a run may write")
	}
	if result.Blocked != nil {
		f.Warn(fmt.Errorf("runs are still refused: %w", result.Blocked))
	}
}

// sayIfOverridden names each later file, and each variable, that replaces the value of a setting.
func (f Files) sayIfOverridden(name string) {
	// A name that is not known can only have been removed, and counts as a setting that does not add up.
	setting, _ := policy.SettingNamed(name)
	if setting.AddsUp() {
		return
	}

	// The edit has reported any file that cannot be read.
	upToTarget, _ := f.entriesUpTo(f.target())
	all, _ := f.entriesUpTo(policy.Local)
	all = append(all, policy.Variables()...)
	for _, later := range all[len(upToTarget):] {
		if later.Setting == name {
			f.Say("here that has no effect, because " + name + " is also set by " + later.Origin)
		}
	}
}

// rewriteWrappers makes a change in the list of agents apply to the next command that the user types.
func (f Files) rewriteWrappers() error {
	if f.Project.Record.Enrolled() {
		_, err := wrappers.Refresh(f.Session)
		return err
	}
	_, err := wrappers.WriteShims(f.Session)
	return err
}
