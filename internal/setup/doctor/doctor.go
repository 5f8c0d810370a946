// Package doctor is the work of `boxenv doctor`. It tries everything that a box needs, and lists each way in which a
// project's box differs from the host.
//
// It only reports, and no run depends on what it finds. But it runs the user's own tools and shell on the host, and
// their answers may contain secrets. So it runs them where all that a box could write is hidden (probe.go), and quotes
// very little of what they say (differences.go).
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/host/boundary"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/session"
	"boxenv/internal/session/failure"
)

// doctor is one examination.
type doctor struct {
	*session.Session

	// inProject is false if an empty folder stands in for the project.
	inProject bool
	// failed is set once a vital check has failed.
	failed bool
}

// Run prints a line for each check, and reports whether boxes can run. In a project, it then compares host and box.
func Run(ctx context.Context, s *session.Session) (healthy bool, err error) {
	findErr := s.Find(ctx, project.Find)
	d := &doctor{Session: s, inProject: findErr == nil}
	if errors.Is(findErr, project.ErrNone) {
		d.warn("project", findErr)
	} else {
		d.report("project", vital, s.Project.Root, findErr)
	}

	var policyErr error
	if d.inProject {
		d.Policy, policyErr = policy.Load(d.Project, policy.Flags{})
	} else {
		remove, err := d.useEmptyProject()
		if err != nil {
			return false, err
		}
		defer remove()
		d.Policy, policyErr = policy.User(d.Project.Dirs)
	}
	d.report("config", vital, "valid", policyErr)

	d.checkBox(ctx)
	d.checkProgram(ctx, "git", vital)
	d.checkProgram(ctx, "direnv", advisory)
	d.checkShellHooks()
	d.checkKeys()
	for _, agent := range d.Policy.Agents {
		d.checkAgent(ctx, agent)
	}

	if d.inProject && !d.failed {
		d.compare(ctx)
	}
	return !d.failed, nil
}

// useEmptyProject makes a temporary folder the project, since a box needs one. remove deletes it and its state.
func (d *doctor) useEmptyProject() (remove func(), err error) {
	root, err := boundary.MakeTemp("boxenv-doctor-")
	if err != nil {
		return nil, err
	}
	d.Project = project.Project{Root: d.Host.Tree.Canonical(root), Dirs: d.Project.Dirs}
	d.Host.Dir = d.Project.Root

	state := d.Project.State()
	return func() {
		// A failure here says nothing about whether boxes can run.
		_ = os.RemoveAll(state)
		_ = os.RemoveAll(root)
	}, nil
}

// severity says what the failure of a check means.
type severity int

const (
	// advisory is for a check without which boxes still run.
	advisory severity = iota
	// vital is for a check without which they do not.
	vital
)

// report prints the line of one check: what it has found or, if it has failed, its error and the fix.
func (d *doctor) report(name string, level severity, found string, err error) {
	if err == nil {
		d.printLine("ok", name, found)
		return
	}

	status := "warn"
	if level == vital {
		status = "FAIL"
		d.failed = true
	}
	d.printLine(status, name, inOneLine(err.Error()))
	if fix := failure.Hint(err); fix != "" {
		d.printLine("", "", "fix: "+fix)
	}
}

func (d *doctor) printLine(status, name, text string) {
	d.Print(fmt.Sprintf("%-4s  %-11s %s", status, name, text))
}

func inOneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// pass reports a check that has succeeded.
func (d *doctor) pass(name, found string) { d.report(name, advisory, found, nil) }

// warn reports an advisory check that has failed.
func (d *doctor) warn(name string, err error) { d.report(name, advisory, "", err) }

// advise is like warn for a problem and its fix in words.
func (d *doctor) advise(name, problem, fix string) {
	d.warn(name, ui.WithHint(errors.New(problem), fix))
}
