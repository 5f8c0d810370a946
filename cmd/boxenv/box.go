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
	"sync"

	"boxenv/internal/gate"
	"boxenv/internal/launch"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/runlog"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
	"boxenv/keys"
)

// box is a run on its way to being launched.
type box struct {
	here

	bwrap    string
	command  []string
	keys     map[string]keys.Key // nil until they are read
	facts    git.Facts
	verdict  gate.Verdict
	start    func() plan.Start // waits for it
	recalled *checkpoint.Checkpoint
	standby  *launch.Standby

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
	search := h.HostSearch()
	if found, err := findGit(search); err == nil {
		b.found = &found
	}
	b.bwrap, err = findProgram(search, "bwrap")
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
	if err := b.gather(ctx, options.draft != ""); err != nil {
		return err
	}
	// Mostly the keys are read while the box is made. Nobody should wait for a draft, or answer a question, for a run that cannot happen.
	if b.NeedsKeys() || options.draft != "" || !b.verdict.Clean {
		if err := b.readKeys(); err != nil {
			return err
		}
	} else {
		b.standby = launch.NewStandby(b.bwrap, b.stderr)
		defer b.standby.Close()
	}
	if options.draft != "" {
		return b.runDraft(ctx, options.draft)
	}
	choice := policy.Write
	if !b.verdict.Clean {
		if _, err := b.start().Build(b.request(false, b.scope(b.facts))); err != nil {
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
	return b.runUnguarded(b.request(false, b.scope(b.facts)), runlog.Event{Access: "read-only"})
}

// gather reads git, and beside it starts to read the host's paths.
func (b *box) gather(ctx context.Context, offline bool) error {
	if checkpoints, err := b.checkpoints(); err == nil {
		b.recall = func() *git.Memo {
			b.recalled = checkpoints.Recall(b.include())
			return b.recalled.Memo()
		}
	}
	setting, run := b.Setting, plan.Run{Command: b.command, ShowProgram: b.showProgram}
	b.start = sync.OnceValue(func() plan.Start { return plan.Begin(setting, run) })
	go b.start()
	if offline {
		b.facts = b.inspectBy(ctx, git.Offline)
	} else {
		b.facts = b.inspect(ctx)
	}
	b.verdict = gate.Judge(b.facts)
	return b.checkSelf()
}

func (b *box) readKeys() (err error) {
	b.keys, err = vaultOf(b.Project).Keys()
	return err
}

func (b *box) request(writable bool, scope guard.Scope) plan.Run {
	return b.withKeys(plan.Run{
		Command: b.command, ShowProgram: b.showProgram, Writable: writable, Git: b.facts, Controls: scope.Controls, Shell: scope.Shell(),
	})
}

func (b *box) withKeys(request plan.Run) plan.Run {
	request.Keys, request.Sealed = slices.Sorted(maps.Keys(b.keys)), sealedHosts(b.keys)
	return request
}

// launch returns the command's exit status as an exitError. begin fills in the run's first event, and returns its guard.
func (b *box) launch(request plan.Run, begin func(*runlog.Event) (launch.Guard, error), ended func()) error {
	b.log, b.wrote = b.newChronicle(), request.Writable
	l := launch.Launch{
		Bwrap: b.bwrap, Standby: b.standby, Project: b.Project, Plan: b.plan, Keys: b.splitKeys(b.keys), Terminal: interactive(), Warn: printError,
		ID: b.log.log.ID, Log: b.log.add, Redact: b.log.log.Redact, Browse: b.browse, Tracer: b.tracer, Stderr: b.stderr, Ended: ended,
		Ready: func() (launch.Guard, error) {
			var start runlog.Event
			guard, err := begin(&start)
			b.logStart(start)
			return guard, err
		},
		Announce: func() { b.announce(request, b.verdict, b.plan) },
	}
	if b.log.conceal(b.keys); b.keys == nil {
		l.Unlock = func() (_ plan.Plan, _ launch.Keys, err error) {
			if err = b.readKeys(); err == nil && len(b.keys) > 0 {
				b.log.conceal(b.keys)
				request = b.withKeys(request)
				b.plan, err = b.start().Build(request)
			}
			return b.plan, b.splitKeys(b.keys), err
		}
	}
	status, err := l.Run()
	return cmp.Or[error](err, exitError(status))
}

func (b *box) runUnguarded(request plan.Run, start runlog.Event) (err error) {
	if b.plan, err = b.start().Build(request); err != nil {
		return err
	}
	result := b.launch(request, func(e *runlog.Event) (launch.Guard, error) {
		*e = start
		return nil, nil
	}, nil)
	b.log.end(result, journal.Outcome{})
	return result
}

func (b *box) runWritable(ctx context.Context) (err error) {
	b.renewHooks(b.facts)
	scope := b.scope(b.facts)
	request := b.request(true, scope)
	if b.plan, err = b.start().Build(request); err != nil {
		return err
	}
	var mounted []string
	for _, mount := range b.plan.Overlaid() {
		mounted = append(mounted, mount.Path)
	}
	// Arguments may hold a secret or a prompt, so only the command's name is stored.
	start := journal.Start{Facts: b.facts, Scope: scope.WithMounts(mounted), Kind: checkpoint.BeforeRun, Label: filepath.Base(b.command[0]), Recalled: b.recalled}
	var record *journal.Run
	var outcome journal.Outcome
	result := b.launch(request, func(e *runlog.Event) (_ launch.Guard, err error) {
		if record, err = b.begin(ctx, start); err != nil {
			return nil, withHint(fmt.Errorf("not running: %w", err), "a run may write only after a checkpoint; fix that, or use --draft or --on-dirty read-only")
		}
		e.Access, e.Checkpoint = "writable", record.Checkpoint
		return record, nil
	}, func() { outcome, err = record.Finish(ctx) })
	b.log.end(result, outcome)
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
