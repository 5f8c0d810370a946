package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"al.essio.dev/pkg/shellescape"

	"boxenv/hooks"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/broker"
	"boxenv/internal/gate"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/runlog"
	"boxenv/internal/session/failure"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/journal"
	"boxenv/internal/workspace/patch"
)

// This file is what a run says, checks and logs.

// MissingConfig is the warning for policy.Policy.Missing.
const MissingConfig = policy.FileName + " is gone, so its rules do not apply; restore it, or accept that with `boxenv allow`"

// announce prints the launch line.
func (r *run) announce() {
	if r.Policy.Missing {
		r.Say(MissingConfig)
	}
	p, access, keys := r.plan, string(r.decision.Access), text.Count(len(r.keys), "key")
	if r.draft != nil {
		access += " " + r.draft.Name
	}
	if len(p.Net.Seals) > 0 {
		keys += fmt.Sprintf(" (%d sealed)", len(p.Net.Seals))
	}
	parts := []string{strings.TrimSpace(access + " (" + r.decision.Why + ") " + r.place()), keys, "network " + r.networkName()}
	if r.line != nil {
		parts = append(parts, r.describeMachine()...)
	}
	for _, port := range p.Net.HostPorts {
		parts = append(parts, fmt.Sprint("your port ", port))
	}
	parts = append(parts, r.Policy.Once...)
	for _, word := range r.Policy.Share {
		parts = append(parts, word.Value+" shared")
	}
	if limits := p.Limits.Describe(); len(limits) > 0 {
		parts = append(parts, "at most "+strings.Join(limits, ", "))
	}
	if p.BilledKey != "" {
		parts = append(parts, p.BilledKey+" pays, not a subscription")
	}
	if len(p.Hidden) > 0 {
		parts = append(parts, strings.Join(ui.Few(p.Hidden), ", ")+" hidden")
	}
	if r.Policy.SharedHome {
		parts = append(parts, "home shared")
	}
	if r.decision.Access == gate.Write {
		parts = append(parts, r.decision.Notes...)
		for _, weakness := range r.weaker() {
			parts = append(parts, weakness.Short+" (see `boxenv status`)")
		}
	}
	for _, agent := range p.Agents {
		for _, name := range agent.Profile.BilledKeys {
			if _, passed := p.Env[name]; agent.Running && !agent.OwnKey && !passed && r.Host.Env[name] != "" {
				parts = append(parts, "your shell's "+name+" stays outside")
			}
		}
	}
	r.Say(strings.Join(parts, " · "))
	r.sayGaps(p.Gaps)
	if r.decision.Access == gate.Write {
		r.sayGaps(r.gaps)
		for _, t := range r.trees() {
			r.warnTooLarge(t)
		}
	}
}

func (r *run) sayGaps(gaps []plan.Gap) {
	for _, gap := range gaps {
		if gap.Repeat || r.Project.FirstTime(gap.Fact) {
			r.Say(gap.Fact)
			r.Hint(gap.Fix)
		}
	}
}

// warnTooLarge names, once each, the ignored paths that a box can destroy and undo cannot bring back.
func (r *run) warnTooLarge(t *tree) {
	var paths []string
	for _, left := range t.journal.TooLarge() {
		path := filepath.Join(t.folder.Root, left.Path)
		if access, _ := r.plan.Access(path); access == plan.Writable && r.Project.FirstTime("too large "+path) {
			paths = append(paths, t.prefix+left.Path)
		}
	}
	if len(paths) > 0 {
		r.Say(fmt.Sprintf("undo cannot bring back %s: checkpoints hold %s and %d files of ignored data, and only what you can read",
			strings.Join(ui.Few(paths), ", "), text.Size(checkpoint.BudgetBytes), checkpoint.BudgetFiles))
		r.Hint(policy.Command("checkpoint.include", policy.Literal(paths[0])) + " covers it, and " +
			policy.Command("files.read", policy.Literal(paths[0])) + " makes it read-only")
	}
}

func (r *run) openLog() {
	for _, key := range r.keys {
		if len(key.Value) >= hooks.MinSecret {
			r.log.Conceal(key.Value)
		}
	}
	start := runlog.Event{
		Kind: runlog.Started, Project: r.Project.Root, Command: runlog.Command(r.Command), Branch: r.facts.Branch,
		Access: string(r.decision.Access), Gate: r.decision.Summary, Network: r.networkName(),
		Machine: r.Policy.On, Wall: r.wallName(),
		Keys: slices.Sorted(maps.Keys(r.keys)), Sealed: slices.Sorted(maps.Keys(r.plan.Net.Seals)),
	}
	if r.draft != nil {
		start.Draft, start.Checkpoint = r.draft.Name, r.draft.Base
	} else if r.journal != nil {
		start.Checkpoint = r.journal.Checkpoint
	}
	r.log.Add(start)
}

// logEvent also tells the user what cannot wait for the log to be read.
func (r *run) logEvent(e runlog.Event) {
	if r.log == nil {
		return
	}
	if e, novel := r.log.Add(e); novel && e.Kind == runlog.PortTaken && r.fullScreen() {
		r.toDesktop(describePort(e))
	} else if novel && e.Kind == runlog.PortTaken {
		r.Say(describePort(e))
	}
}

func describePort(e runlog.Event) string {
	return fmt.Sprintf("the box's port %d is not forwarded: %s", e.Port, e.Reason)
}

// fullScreen reports an agent on a terminal, into whose screen nothing may be printed.
func (r *run) fullScreen() bool { return r.plan.Program != "" && r.attended }

// record logs how the run ended, and says what it left behind. stopped is why the command did not run, or was stopped.
func (r *run) record(status int, stopped error, outcome journal.Outcome) (Result, error) {
	for _, item := range outcome.Held {
		if !r.told[item.ID] {
			r.log.Add(runlog.Event{Kind: runlog.Held, Path: r.Name(item.Path), Reason: item.Reason})
		}
	}
	exit := runlog.Event{Kind: runlog.Exited, Status: &status, Changed: patch.Summary(outcome.Changes)}
	if stopped != nil {
		status = failure.Status(stopped)
		exit.Reason, _, _ = strings.Cut(stopped.Error(), "\n")
	}
	r.log.Add(exit)
	r.reportNetwork()
	r.reportCovers()
	if err := r.log.Close(); err != nil {
		r.Say("this run's log is incomplete: " + err.Error())
	}
	r.log.Prune(func() []string { return broker.Running(broker.In(r.Project.State())) })
	if errors.Is(stopped, journal.ErrStopped) { // What the guard holds is the rest of this message.
		r.Warn(stopped)
		stopped = nil
	}
	r.report(outcome)
	if reason, unsent := gate.Unsent(outcome.Git); unsent && len(outcome.Changes.Repos) > 0 {
		r.Say(reason.Summary + ", so the gate is closed; " + reason.Hint)
	}
	return Result{status, r.decision.Access, r.plan, r.log.Notable(runlog.Refused)}, stopped
}

func (r *run) reportNetwork() {
	for _, e := range r.log.Notable(runlog.PortTaken) {
		if r.fullScreen() {
			r.Say(describePort(e))
		}
	}
	var lines []string
	fix := ""
	for _, e := range r.log.Notable(runlog.Refused) {
		lines, fix = append(lines, e.Host+": "+e.Reason), cmp.Or(fix, e.Fix)
	}
	if len(lines) > 0 {
		r.Say("refused "+text.Count(len(lines), "host"), lines...)
	}
	if fix != "" {
		r.Hint("to allow one from now on, run a command such as `boxenv net allow --save " + shellescape.Quote(fix) + "`")
	}
}

// report tells what a run left behind. A run that changed nothing prints nothing.
func (s *Session) report(outcome journal.Outcome) {
	if !outcome.Changes.Empty() {
		s.Say("this run changed " + patch.Summary(outcome.Changes) + "; see `boxenv diff` and `boxenv undo`")
	}
	s.sayAddedRemotes(outcome.Changes)
	if len(outcome.Lost) > 0 {
		s.Say("this run deleted all or part of " + strings.Join(ui.Few(outcome.Lost), ", ") + ", which was too large for the checkpoint, so undo cannot bring it back")
	}
	if outcome.Unrecorded != nil {
		s.Say("this run's own changes are not recorded, so --run cannot show or undo them later: " + outcome.Unrecorded.Error())
	}
	s.reportGuard(outcome)
}

func (s *Session) reportGuard(outcome journal.Outcome) {
	if len(outcome.Pipes) > 0 {
		s.Say("removed "+text.Count(len(outcome.Pipes), "pipe")+" on which git would have waited for good", outcome.Pipes...)
	}
	if len(outcome.Edited) > 0 {
		s.Say("changed during the run: " + strings.Join(outcome.Edited, ", ") + "; if that was not you, read it before you trust it")
	}
	var held []string
	for _, item := range outcome.Held {
		name, inRoot := strings.CutPrefix(item.Path, outcome.Root+"/")
		if !inRoot {
			name = s.Name(item.Path)
		}
		held = append(held, name+": "+item.Reason)
	}
	if len(held) > 0 {
		s.Say("held "+text.Count(len(held), "file")+" for `boxenv review`", held...)
	}
}

// check finishes the guard's work, or looks at what a draft has done. If a signal tells boxenv to end, the check
// gets a second more, and then the status to exit with is returned. The next command finishes the guard's work.
func (r *run) check(ctx context.Context) (_ journal.Outcome, interruption int) {
	done := make(chan journal.Outcome, 1)
	go func() { done <- r.lookBack(ctx) }()
	var patience <-chan time.Time
	for {
		select {
		case outcome := <-done:
			return outcome, 0
		case sig := <-r.signals:
			if number, _ := sig.(syscall.Signal); patience == nil && slices.Contains(endingSignals, number) {
				patience, interruption = time.After(time.Second), 128+int(number)
			}
		case <-patience:
			r.warnUnchecked(ui.ErrInterrupted)
			return journal.Outcome{}, interruption
		}
	}
}

// A hangup is not among these: closing the terminal is no reason to leave the project unchecked.
var endingSignals = []syscall.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}

func (r *run) lookBack(ctx context.Context) (outcome journal.Outcome) {
	var err error
	if r.draft != nil {
		r.history().ReportDraft(ctx, r.draft, checkpoint.Of(r.Project, r.git), r.isNewDraft)
	} else if r.journal != nil {
		if r.remotes != nil {
			r.books.Confirm(r.remotes.Confirmed())
		}
		if outcome, err = r.books.Finish(ctx); err != nil {
			r.warnUnchecked(err)
		}
	}
	return outcome
}

func (r *run) warnUnchecked(err error) {
	if r.journal != nil {
		r.Warn(ui.WithHint(fmt.Errorf("the check after this run is not finished, so do not run git here yet: %w", err),
			"`boxenv status` finishes it, once nothing is in its way"))
	}
}
