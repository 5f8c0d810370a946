package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"boxenv/internal/checkpoint"
	"boxenv/internal/gate"
	"boxenv/internal/git"
	"boxenv/internal/guard"
	"boxenv/internal/journal"
	"boxenv/internal/launch"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/runlog"
	"boxenv/keys"
)

// box is a run on its way to being launched.
type box struct {
	here

	bwrap   string
	command []string
	keys    map[string]keys.Key
	facts   git.Facts
	verdict gate.Verdict

	showProgram bool
	tracer      []string
	stderr      *os.File

	// These are set once it is launched.
	plan  plan.Plan
	log   *chronicle
	wrote bool
}

func newBox(options runOptions, command []string) (*box, error) {
	h, err := open(options.Flags)
	if err != nil {
		return nil, err
	}
	b := &box{here: h, command: command, showProgram: options.showProgram}
	b.bwrap, err = h.program("bwrap")
	return b, err
}

func run(ctx context.Context, options runOptions, command []string) error {
	b, err := newBox(options, command)
	if err != nil {
		return err
	}
	return b.run(ctx, options)
}

func (b *box) run(ctx context.Context, options runOptions) (err error) {
	h := b.here
	loaded := make(chan error, 1)
	go func() {
		var err error
		b.keys, err = vaultOf(h.Project).Keys()
		loaded <- err
	}()
	if options.draft != "" {
		b.facts = h.inspectBy(ctx, git.Offline)
	} else {
		b.facts = h.inspect(ctx)
	}
	if err := cmp.Or(h.checkSelf(), <-loaded); err != nil {
		return err
	}
	if b.verdict = gate.Judge(b.facts); options.draft != "" {
		return b.runDraft(ctx, options.draft)
	}
	choice := policy.Write
	if !b.verdict.Clean {
		// Planning comes first, so that nobody answers a question about a run that cannot happen.
		if _, err := plan.Build(h.Setting, b.request(false, h.scope(b.facts))); err != nil {
			return err
		}
		if choice, err = b.onDirty(ctx, options.yes); err != nil {
			return err
		}
	}
	switch choice {
	case policy.Write:
		return b.runWritable(ctx)
	case policy.Draft:
		return b.runDraft(ctx, newDraft)
	case policy.Ask, policy.ReadOnly, policy.Refuse:
	}
	request := b.request(false, h.scope(b.facts))
	p, err := plan.Build(h.Setting, request)
	if err != nil {
		return err
	}
	log := b.beginLog(p, runlog.Event{Access: "read-only"})
	result := b.launch(request, p, nil, log)
	log.end(result, journal.Outcome{})
	return result
}

func (b *box) request(writable bool, scope guard.Scope) plan.Run {
	_, _, sealed := b.splitKeys(b.keys)
	return plan.Run{
		Command: b.command, ShowProgram: b.showProgram, Writable: writable, Git: b.facts, Controls: scope.Controls, Shell: scope.Shell(),
		Keys: slices.Sorted(maps.Keys(b.keys)), Sealed: sealed,
	}
}

// launch returns the command's exit status as an exitError.
func (b *box) launch(request plan.Run, p plan.Plan, watch launch.Guard, log *chronicle) error {
	b.plan, b.log, b.wrote = p, log, request.Writable
	inBox, sealed, _ := b.splitKeys(b.keys)
	status, err := launch.Launch{
		Bwrap: b.bwrap, Project: b.Project, Plan: p, Keys: inBox, Sealed: sealed, Terminal: interactive(), Warn: printError, Guard: watch,
		ID: log.log.ID, Log: log.add, Redact: log.log.Redact, Browse: b.browse, Tracer: b.tracer, Stderr: b.stderr,
		Ready: func() { b.announce(request, b.verdict, p) },
	}.Run()
	return cmp.Or[error](err, exitError(status))
}

func (b *box) runWritable(ctx context.Context) error {
	b.renewHooks(b.facts)
	scope := b.scope(b.facts)
	request := b.request(true, scope)
	p, err := plan.Build(b.Setting, request)
	if err != nil {
		return err
	}
	for _, mount := range p.Overlaid() {
		scope.Mounts = append(scope.Mounts, mount.Path)
	}
	// Arguments may hold a secret or a prompt, so only the command's name is stored.
	record, err := b.begin(ctx, journal.Start{Facts: b.facts, Scope: scope, Kind: checkpoint.BeforeRun, Label: filepath.Base(b.command[0])})
	if err != nil {
		return withHint(fmt.Errorf("not running: %w", err), "a run may write only after a checkpoint; fix that, or use --draft or --on-dirty read-only")
	}
	log := b.beginLog(p, runlog.Event{Access: "writable", Checkpoint: record.CheckpointID()})
	result := b.launch(request, p, record, log)
	outcome, err := record.Finish(ctx)
	log.end(result, outcome)
	if errors.Is(result, journal.ErrStopped) {
		printError(result)
		result = exitError(statusOf(result))
	}
	report(outcome)
	if err != nil {
		printError(fmt.Errorf("the check after this run is not finished, so do not run git here yet: %w", err))
		hint("fix that, then run `boxenv status`, which finishes it")
	}
	return result
}

// onDirty says what is unsaved, and returns what the run is to be.
func (b *box) onDirty(ctx context.Context, yes bool) (policy.OnDirty, error) {
	choice := b.Policy.OnDirty
	for _, reason := range b.verdict.Reasons {
		say(reason.Summary)
		for _, item := range items(reason) {
			detail(item)
		}
		if choice != policy.Write && choice != policy.Draft {
			hint(reason.Hint)
		}
	}
	switch {
	case choice == policy.Refuse:
		return choice, errors.New(`not running, because on_dirty is "refuse"`)
	case choice != policy.Ask:
		return choice, nil
	case yes || b.isQuick() || !interactive():
		return policy.ReadOnly, nil
	}
	key, err := keypress("[r] read-only (Enter)  [w] write, after a checkpoint  [d] draft  [q] quit", "rwdq")
	if key == 'q' || errors.Is(err, errInterrupted) {
		return choice, errors.New("not running")
	}
	if key == 'w' || key == 'd' { // The question may have waited for hours.
		b.facts = b.inspectBy(ctx, git.Offline)
	}
	return map[byte]policy.OnDirty{'r': policy.ReadOnly, 'w': policy.Write, 'd': policy.Draft}[key], err
}

// isQuick reports a call such as `claude --version`, which must never stop to ask.
func (b *box) isQuick() bool {
	quick := b.Policy.Profiles.Agents[filepath.Base(b.command[0])].Quick
	return len(b.command) > 1 && (slices.Contains(quick, b.command[1]) || slices.Contains(quick, b.command[len(b.command)-1]))
}
