package session

import (
	"context"
	"fmt"
	"sync"

	"boxenv/internal/base/ui"
	"boxenv/internal/gate"
	"boxenv/internal/guest"
	"boxenv/internal/runlog"
	"boxenv/internal/session/monitor"
	"boxenv/internal/session/notice"
	"boxenv/internal/session/survey"
)

// launch takes a run that has its plan through the life of its box. It only joins the parts that do the work.
type launch struct {
	session  *Session
	planner  planner
	state    *state
	box      *box
	recorder *notice.Recorder
	envFiles *monitor.EnvFiles
	requests *requests
	// monitor is nil until the command has started.
	monitor *monitor.Monitor
}

func newLaunch(p planner, live *state, b *box, log *runlog.Log) *launch {
	s := p.session
	isAgent := live.plan.Program != ""
	recorder := &notice.Recorder{
		Printer:    s.printer(),
		Log:        log,
		FullScreen: isAgent && s.Attended(),
		Notify:     s.notifyDesktop,
	}
	envFiles := monitor.NewEnvFiles(s.Inputs, live.plan, live.trees.Project.Facts)

	return &launch{
		session:  s,
		planner:  p,
		state:    live,
		box:      b,
		recorder: recorder,
		envFiles: envFiles,
		requests: newRequests(p, live, b, recorder, envFiles),
	}
}

// run makes the box, starts the command and waits for it. It returns the command's exit status. An error is why the
// command did not run, or was stopped.
func (l *launch) run(ctx context.Context) (int, error) {
	decision := l.state.currentDecision()
	trees := l.state.currentTrees()

	// The checkpoint is taken while the wall makes the box. Both mostly wait for other processes.
	var beside sync.WaitGroup
	var checkpointErr error
	beside.Go(func() { checkpointErr = l.beginRecording(ctx, decision, trees) })
	boxErr := l.makeBox()
	beside.Wait()
	if boxErr != nil {
		return 0, boxErr
	}
	if checkpointErr != nil {
		return 0, checkpointErr
	}

	// The last mounts need the open journals. The sockets are set up while those are made.
	var serveErr error
	beside.Go(func() { serveErr = l.requests.serve(trees) })
	filter := l.session.gitFilter(trees, l.box.spec.plan, l.envFiles)
	mountErr := l.box.sandbox.Enclose(filter)
	beside.Wait()
	if mountErr != nil {
		return 0, mountErr
	}
	if serveErr != nil {
		return 0, serveErr
	}

	if why := l.box.net.Indirect; why != nil {
		l.state.addGaps(notice.OnlyProxy(why))
	}
	l.announce(decision, trees)
	if err := l.box.start(trees.Project.Journal.BoxFile()); err != nil {
		return 0, err
	}

	l.monitor = l.box.newMonitor(l.state, l.envFiles)
	l.monitor.WatchesFolders = true
	l.monitor.OnHeld = l.recorder.Held
	return l.box.wait(ctx, l.monitor)
}

// makeBox returns once the box is made. Nothing runs in it yet.
func (l *launch) makeBox() error {
	if err := l.box.expose(); err != nil {
		return err
	}
	if err := l.box.openNetwork(l.recorder.Event, l.requests.grants.askForHost); err != nil {
		return err
	}

	// What is withheld from this box is stored first, so that nothing it does can bring that into sight for the next.
	if err := l.envFiles.RememberPlanned(); err != nil {
		return err
	}
	if err := l.planner.draft.noteHidden(l.box.spec.plan); err != nil {
		return err
	}

	gaps, err := l.box.fillHome()
	if err != nil {
		return err
	}
	l.state.addGaps(gaps...)
	return l.box.build()
}

// beginRecording takes a writable run's checkpoint, opens its journals, and logs the start of any run. A draft has had
// its own checkpoint when it was made.
func (l *launch) beginRecording(ctx context.Context, decision gate.Decision, trees survey.Trees) error {
	var err error
	if decision.Access == gate.Write {
		err = openJournals(ctx, trees, l.planner.request.Command, l.recorder.Log.ID)
	}
	l.logStart(decision, trees) // A run that fails here is in the log too.
	if err != nil {
		return ui.WithHint(fmt.Errorf("not running: %w", err),
			"a run may write only after a checkpoint; fix that, or use --draft or --on-dirty read-only")
	}

	// Signals are caught only from here on, so that Ctrl-C ends a long wait for the keyring or the checkpoint.
	guest.Catch(l.box.signals)
	return nil
}

func (l *launch) logStart(decision gate.Decision, trees survey.Trees) {
	start := runlog.Event{
		Command: runlog.Command(l.planner.request.Command),
		Branch:  trees.Project.Facts.Branch,
		Access:  string(decision.Access),
		Gate:    decision.Summary,
		Keys:    l.planner.keys.Names(),
	}
	if d := l.planner.draft; d != nil {
		start.Draft = d.Name
		start.Checkpoint = d.Base
	} else if entry := trees.Project.Journal; entry != nil {
		start.Checkpoint = entry.Checkpoint
	}

	l.planner.keys.ConcealIn(l.recorder.Log)
	l.recorder.Started(start, l.box.spec.plan)
}

// announce prints the launch line, and what the user should know before the command starts.
func (l *launch) announce(decision gate.Decision, trees survey.Trees) {
	printer := l.session.printer()
	line := notice.Launch{
		Decision:  decision,
		Plan:      l.state.currentPlan(),
		Keys:      len(l.planner.keys),
		PlainKeys: l.planner.keys.PlainNames(),
	}
	if l.planner.draft != nil {
		line.Draft = l.planner.draft.Name
	}
	if decision.Access != gate.Write {
		printer.Launch(line)
		return
	}

	// Only a run that can write is told where the protection of its folders falls short.
	for _, weakness := range l.session.surveyor().Weaknesses(trees) {
		line.Weaknesses = append(line.Weaknesses, weakness.Short)
	}
	printer.Launch(line)
	printer.Gaps(trees.Gaps)
	for _, t := range trees.All() {
		printer.TooLarge(line.Plan, t.Folder.Root, t.Prefix, t.Journal.TooLarge())
	}
}
