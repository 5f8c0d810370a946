package session

import (
	"fmt"
	"html"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/term"

	"boxenv/hooks"
	"boxenv/internal/base/text"
	"boxenv/internal/broker"
	"boxenv/internal/gate"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/network/netrule"
	"boxenv/internal/policy"
	"boxenv/internal/policy/configedit"
	"boxenv/internal/runlog"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/keys"
)

// This file is how a run's requests reach the user.

// Mirrors returns the folder of the host's copies of a project's remotes, given its state folder.
func Mirrors(state string) string { return filepath.Join(state, "mirrors") }

func (r *run) openDesk() {
	r.desk = &broker.Queue{
		About:  broker.Question{Run: r.log.ID, Project: r.Project.Root, Command: runlog.Command(r.Command)},
		Redact: r.log.Redact, Asked: r.asked, Settled: r.settled,
	}
	launched := keys.Values(r.keys)
	r.remotes = &broker.Git{
		Program: r.git, Mirrors: Mirrors(r.Project.State()), Routes: r.plan.Routes, Fetch: r.Policy.Fetches(), Push: r.Policy.Pushes(),
		Known: gitconfig.KnownIn(r.Project.State()), Queue: r.desk, Log: r.logEvent, Examine: r.examinePush,
		Secrets: func() ([]hooks.Secret, error) {
			now, err := r.Secrets()
			return append(hooks.Secrets(launched), now...), err
		},
		Always: func() error {
			return configedit.Local(r.Project, func(config configedit.Text) configedit.Text {
				return config.Set("git.push", string(policy.PushBranches))
			})
		},
	}
	if r.decision.Access != gate.Write && r.remotes.Push == policy.PushBranches { // The user has kept this run from changing things.
		r.remotes.Push = policy.PushAsk
	}
}

// asked calls the user without taking the terminal from an agent. It passes on none of the box's own words.
func (r *run) asked(q broker.Question) {
	event := runlog.Event{Kind: runlog.Requested, Subject: q.Title()}
	if q.Kind == hostcall.Host {
		event = runlog.Event{Kind: runlog.Asked, Host: q.Subject, Reason: q.Details[0], Fix: q.Subject}
		if target, err := netrule.ParseTarget(q.Subject); err == nil {
			event.Fix = target.Host()
		}
	}
	if q.Why != "" {
		event.Reason = "in its own words: " + q.Why
	}
	r.logEvent(event)
	message := text.Printable(fmt.Sprintf("%s in %s asks: %s; answer with `boxenv answer %s`", q.Command, filepath.Base(q.Project), q.Title(), q.ID))
	r.callUser(message)
}

// callUser says something that cannot wait for the run to end. It prints nothing into an agent's screen.
func (r *run) callUser(message string) {
	if !r.fullScreen() {
		r.Say(message)
	}
	if now := time.Now().Unix(); r.rung.Swap(now) == now {
		return
	}
	if r.toDesktop(message); term.IsTerminal(2) {
		_, _ = os.Stderr.WriteString("\x1b]9;boxenv: " + message + "\a\a") // A notification where the terminal has them, and a bell.
	}
}

func (r *run) toDesktop(message string) {
	_ = r.startDetached("notify-send", "--", "boxenv", html.EscapeString(message)) // The log has it either way.
}

func (r *run) settled(q broker.Question, err error) {
	event := runlog.Event{Kind: runlog.Granted, Subject: q.Title()}
	if err != nil {
		event.Kind, event.Reason = runlog.Denied, err.Error()
	} else if q.Kind == hostcall.Write {
		event.Checkpoint = r.journal.Checkpoint
	}
	r.logEvent(event)
}
