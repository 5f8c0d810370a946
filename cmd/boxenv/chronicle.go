package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"boxenv/hooks"
	"boxenv/internal/base/text"
	"boxenv/internal/broker"
	"boxenv/internal/launch"
	"boxenv/internal/runlog"
	"boxenv/internal/workspace/journal"
	"boxenv/keys"
)

// chronicle writes one run's log, and tells the user what cannot wait for it to be read.
type chronicle struct {
	here

	log *runlog.Log
	// fullScreen is set for an agent on a terminal, into whose screen nothing may be printed.
	fullScreen bool
}

func (b *box) newChronicle() *chronicle {
	return &chronicle{here: b.here, log: runlog.Create(runlog.In(b.Project.State())), fullScreen: b.plan.Program != "" && interactive()}
}

func (c *chronicle) conceal(all map[string]keys.Key) {
	for _, key := range all {
		if len(key.Value) >= hooks.MinSecret {
			c.log.Conceal(key.Value)
		}
	}
}

func (b *box) logStart(start runlog.Event) {
	c, p := b.log, b.plan
	start.Kind, start.Project, start.Command, start.Branch = runlog.Started, b.Project.Root, runlog.Command(b.command), b.facts.Branch
	start.Gate, start.Network = b.verdict.Summary, string(p.Net.Mode)
	start.Keys, start.Sealed = slices.Sorted(maps.Keys(b.keys)), slices.Sorted(maps.Keys(p.Net.Seals))
	c.log.Add(start)
}

func (c *chronicle) add(e runlog.Event) {
	e, novel := c.log.Add(e)
	switch {
	case !novel:
	case e.Kind == runlog.Asked:
		c.notify(fmt.Sprintf("%s waits %.0f seconds for `boxenv net allow %s`, or `deny`", e.Host, launch.AskFor.Seconds(), shellescape.Quote(e.Fix)))
	case e.Kind == runlog.PortTaken:
		c.notify(describePort(e))
	}
}

func describePort(e runlog.Event) string {
	return fmt.Sprintf("the box's port %d is not forwarded: %s", e.Port, e.Reason)
}

func (c *chronicle) notify(message string) {
	if !c.fullScreen {
		say(message)
	} else if program, ok := c.HostSearch().Find("notify-send"); ok {
		_ = startDetached(exec.Command(program, "--", "boxenv", message)) // The log has it either way.
	}
}

// end logs how the run ended, and lists the hosts that were refused.
func (c *chronicle) end(result error, outcome journal.Outcome) {
	for _, item := range outcome.Seized {
		c.log.Add(runlog.Event{Kind: runlog.Held, Path: c.relative(item.Path), Reason: item.Reason})
	}
	exit := runlog.Event{Kind: runlog.Exited, Status: new(statusOf(result)), Changed: summarize(outcome.Changes)}
	if _, exited := errors.AsType[exitError](result); !exited {
		exit.Reason, _, _ = strings.Cut(result.Error(), "\n")
	}
	c.log.Add(exit)
	if c.fullScreen {
		for _, e := range c.log.Notable(runlog.PortTaken) {
			say(describePort(e))
		}
	}
	var lines []string
	fix := ""
	for _, e := range c.log.Notable(runlog.Refused) {
		lines, fix = append(lines, e.Host+": "+e.Reason), cmp.Or(fix, e.Fix)
	}
	if len(lines) > 0 {
		say("refused " + text.Count(len(lines), "host"))
	}
	for _, line := range few(lines) {
		detail(line)
	}
	if fix != "" {
		hint("to allow one from now on, run a command such as `boxenv net allow --save " + shellescape.Quote(fix) + "`")
	}
	if err := c.log.Close(); err != nil {
		say("this run's log is incomplete: " + err.Error())
	}
	c.log.Prune(func() []string { return broker.Running(broker.In(c.Project.State())) })
}
