package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"boxenv/internal/base/ui"
	"boxenv/internal/runlog"
	"boxenv/internal/workspace/journal"
)

// This file is what follows a run's box: the guard's last check, and the report.

// checkGrace is how long the check after a run may go on once a signal has told boxenv to end.
const checkGrace = time.Second

// checkAfterRun finishes the guard's work, or reads what a draft has done. If a signal cuts that short, it returns the
// status to exit with, and the next command finishes the guard's work.
func (l *launch) checkAfterRun(ctx context.Context) (_ journal.Outcome, interruption int) {
	journals := l.state.journals()
	done := make(chan journal.Outcome, 1)
	go func() { done <- l.checkWrites(ctx, journals) }()

	var deadline <-chan time.Time
	for {
		select {
		case outcome := <-done:
			return outcome, 0
		case sig := <-l.box.signals:
			if deadline == nil && endsCheck(sig) {
				deadline = time.After(checkGrace)
				interruption = signalStatus(sig)
			}
		case <-deadline:
			if len(journals) > 0 {
				l.warnUnchecked(ui.ErrInterrupted)
			}
			return journal.Outcome{}, interruption
		}
	}
}

// endsCheck reports a signal that may cut the check short. A hangup may not, because closing the terminal is no reason
// to leave the project unchecked.
func endsCheck(sig os.Signal) bool {
	return sig == syscall.SIGINT || sig == syscall.SIGQUIT || sig == syscall.SIGTERM
}

// checkWrites returns what a writable run has left behind, and closes its journals. A draft is reported at once.
func (l *launch) checkWrites(ctx context.Context, journals journal.Entries) journal.Outcome {
	if d := l.planner.draft; d != nil {
		l.session.history().ReportDraft(ctx, d.Draft, d.checkpoints, d.isNew)
		return journal.Outcome{}
	}
	if len(journals) == 0 {
		return journal.Outcome{}
	}

	// A tracking ref that has moved to a commit which the host has seen on the remote needs no doubting.
	journals.Confirm(l.requests.git.Confirmed())
	outcome, err := journals.Finish(ctx)
	if err != nil {
		l.warnUnchecked(err)
	}
	return outcome
}

func (l *launch) warnUnchecked(why error) {
	err := fmt.Errorf("the check after this run is not finished, so do not run git here yet: %w", why)
	l.session.Warn(ui.WithHint(err, "`boxenv status` finishes it, once nothing is in its way"))
}

// report logs how the run has ended, and says what it has left behind. stopped is why the command did not run, or was
// stopped.
func (l *launch) report(status int, stopped error, outcome journal.Outcome) (Result, error) {
	printer := l.session.printer()
	status = l.recorder.Exited(status, stopped, outcome)
	if l.monitor != nil {
		printer.Gaps(l.monitor.Gaps())
	}
	l.recorder.Close()

	// The list of what the guard holds is the rest of this message, so it cannot wait for the caller to print it.
	if errors.Is(stopped, journal.ErrStopped) {
		l.session.Warn(stopped)
		stopped = nil
	}
	printer.Finished(outcome)

	return Result{
		Status:  status,
		Access:  l.state.currentDecision().Access,
		Plan:    l.state.currentPlan(),
		Refused: l.recorder.Log.Notable(runlog.Refused),
	}, stopped
}
