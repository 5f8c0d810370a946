package notice

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"boxenv/internal/base/text"
	"boxenv/internal/broker"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/network/netrule"
	"boxenv/internal/plan"
	"boxenv/internal/runlog"
	"boxenv/internal/session/failure"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
	"boxenv/internal/workspace/patch"
)

// Recorder writes one run's log, and calls the user for what cannot wait until the log is read. It is safe for
// concurrent use.
type Recorder struct {
	Printer Printer
	Log     *runlog.Log
	// FullScreen says that an agent has the terminal, so that nothing may be printed while it runs.
	FullScreen bool
	// Notify shows a message on the desktop.
	Notify func(message string)

	// lastCall is the second in which the user was last called.
	lastCall atomic.Int64

	mu sync.Mutex
	// loggedHeld has the IDs of the held items that are in the log.
	loggedHeld map[string]bool
}

// Started logs a run's first event. It fills in what the policy and the plan say.
func (r *Recorder) Started(event runlog.Event, box plan.Plan) {
	event.Kind = runlog.Started
	event.Project = r.Printer.Project.Root
	event.Machine = r.Printer.Policy.On
	event.Wall = r.Printer.wallName()
	event.Network = r.Printer.networkName(box)
	event.Sealed = slices.Sorted(maps.Keys(box.Net.Seals))
	r.Log.Add(event)
}

// Event logs an event. The user hears at once of a port that could not be forwarded, the first time.
func (r *Recorder) Event(event runlog.Event) {
	logged, isFirst := r.Log.Add(event)
	if !isFirst || logged.Kind != runlog.PortTaken {
		return
	}
	if r.FullScreen {
		r.Notify(describePort(logged))
	} else {
		r.Printer.Say(describePort(logged))
	}
}

func describePort(event runlog.Event) string {
	return fmt.Sprintf("the box's port %d is not forwarded: %s", event.Port, event.Reason)
}

// Asked logs a box's request and calls the user. The box's own words go only into the log, where they are marked.
func (r *Recorder) Asked(q broker.Question) {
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
	r.Event(event)

	r.callUser(fmt.Sprintf("%s in %s asks: %s; answer with `boxenv answer %s`",
		q.Command, filepath.Base(q.Project), q.Title(), q.ID))
}

// Granted logs a request that has been granted. checkpoint is the ID of the one that was taken for it, if any.
func (r *Recorder) Granted(q broker.Question, checkpoint string) {
	r.Event(runlog.Event{Kind: runlog.Granted, Subject: q.Title(), AskedHost: askedHost(q), Checkpoint: checkpoint})
}

// Denied logs a request that was not granted.
func (r *Recorder) Denied(q broker.Question, why error) {
	r.Event(runlog.Event{Kind: runlog.Denied, Subject: q.Title(), AskedHost: askedHost(q), Reason: why.Error()})
}

// askedHost returns the host that a question asks for, or "" if it asks for something else.
func askedHost(q broker.Question) string {
	if q.Kind != hostcall.Host {
		return ""
	}
	return q.Subject
}

// Held logs the items that the guard has taken since the last call, and calls the user for them.
func (r *Recorder) Held(items []guard.Item) {
	names := r.logHeld(items)
	if len(names) == 0 {
		return
	}
	message := fmt.Sprintf(
		"the guard took %s out of %s; if the change is yours or you want it, `boxenv review` puts it back",
		joinFew(names), filepath.Base(r.Printer.Project.Root))
	r.callUser(r.Log.Redact(message)) // A box may have put a key into a file's name.
}

// logHeld logs the items that are not in the log yet, and returns their names.
func (r *Recorder) logHeld(items []guard.Item) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.loggedHeld == nil {
		r.loggedHeld = map[string]bool{}
	}

	var names []string
	for _, item := range items {
		if r.loggedHeld[item.ID] {
			continue
		}
		r.loggedHeld[item.ID] = true
		name := r.Printer.Name(item.Path)
		r.Log.Add(runlog.Event{Kind: runlog.Held, Path: name, Reason: item.Reason})
		names = append(names, name)
	}
	return names
}

// callUser says something that cannot wait for the run to end. It prints nothing into an agent's screen, and rings at
// most once a second.
func (r *Recorder) callUser(message string) {
	message = text.Printable(message)
	if !r.FullScreen {
		r.Printer.Say(message)
	}

	now := time.Now().Unix()
	previous := r.lastCall.Swap(now)
	if previous == now {
		return
	}
	r.Notify(message)
	if term.IsTerminal(unix.Stderr) {
		// OSC 9 is a notification in the terminals that have them. The first BEL ends it, and the second rings.
		_, _ = os.Stderr.WriteString("\x1b]9;boxenv: " + message + "\a\a")
	}
}

// Exited logs how a run has ended, and says what its network has refused. stopped is why the command did not run or
// was stopped, or nil. It returns the status that it has logged, which is boxenv's own in that case.
func (r *Recorder) Exited(status int, stopped error, outcome journal.Outcome) int {
	r.logHeld(outcome.Held)

	event := runlog.Event{Kind: runlog.Exited, Changed: patch.Summary(outcome.Changes)}
	if stopped != nil {
		status = failure.Status(stopped)
		message := stopped.Error()
		event.Reason, _, _ = strings.Cut(message, "\n")
	}
	event.Status = &status
	r.Log.Add(event)

	if r.FullScreen { // These could not be printed when they happened.
		for _, taken := range r.Log.Notable(runlog.PortTaken) {
			r.Printer.Say(describePort(taken))
		}
	}
	r.sayRefusedHosts()
	return status
}

func (r *Recorder) sayRefusedHosts() {
	var lines []string
	example := ""
	for _, event := range r.Log.Notable(runlog.Refused) {
		lines = append(lines, event.Host+": "+event.Reason)
		example = cmp.Or(example, event.Fix)
	}

	if len(lines) > 0 {
		r.Printer.Say("refused "+text.Count(len(lines), "host"), lines...)
	}
	if example != "" {
		command := "boxenv net allow --save " + shellescape.Quote(example)
		r.Printer.Hint("to allow one from now on, run a command such as `" + command + "`")
	}
}

// Close ends the log, and drops the project's oldest logs if there are too many.
func (r *Recorder) Close() {
	if err := r.Log.Close(); err != nil {
		r.Printer.Say("this run's log is incomplete: " + err.Error())
	}
	r.Log.Prune(func() []string { return broker.Running(broker.In(r.Printer.Project.State())) })
}
