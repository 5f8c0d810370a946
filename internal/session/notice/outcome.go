package notice

import (
	"slices"
	"strings"

	"boxenv/internal/base/text"
	"boxenv/internal/gate"
	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/journal"
	"boxenv/internal/workspace/patch"
)

// This file says what a writable run has left behind. A run that has changed nothing prints nothing.

// Finished reports on the run that has just ended.
func (p Printer) Finished(outcome journal.Outcome) {
	p.outcome(outcome)

	reason, isUnsent := gate.Unsent(outcome.Git)
	if isUnsent && len(outcome.Changes.Repos) > 0 {
		p.Say(reason.Summary + ", so the gate is closed; " + reason.Hint)
	}
}

// CutShort reports on an earlier run that was killed before it could do so itself.
func (p Printer) CutShort(outcome journal.Outcome) {
	findings := len(outcome.Held) + len(outcome.Pipes) + len(outcome.Lost)
	if outcome.Changes.Empty() && findings == 0 {
		return
	}
	p.Say("an earlier run in " + outcome.Root + " was cut short")
	p.outcome(outcome)
}

func (p Printer) outcome(outcome journal.Outcome) {
	if !outcome.Changes.Empty() {
		p.Say("this run changed " + patch.Summary(outcome.Changes) + "; see `boxenv diff` and `boxenv undo`")
	}
	p.addedRemotes(outcome.Changes)
	if len(outcome.Lost) > 0 {
		p.Say("this run deleted all or part of " + joinFew(outcome.Lost) +
			", which was too large for the checkpoint, so undo cannot bring it back")
	}
	if outcome.Unrecorded != nil {
		p.Say("this run's own changes are not recorded, so --run cannot show or undo them later: " +
			outcome.Unrecorded.Error())
	}
	p.Guard(outcome)
}

// addedRemotes names the remotes that a run has added, since the user's git passes over them.
func (p Printer) addedRemotes(changes checkpoint.Changes) {
	for _, repo := range changes.Repos {
		before := repo.Old.Settings.AddedRemotes()
		for _, name := range repo.New.Settings.AddedRemotes() {
			if !slices.Contains(before, name) {
				p.Say("your `git fetch --all` skips the new remote " + name +
					" until `boxenv allow --remotes` approves it")
			}
		}
	}
}

// Guard says what the guard has removed, noticed and held.
func (p Printer) Guard(outcome journal.Outcome) {
	if len(outcome.Pipes) > 0 {
		pipes := text.Count(len(outcome.Pipes), "pipe")
		p.Say("removed "+pipes+" on which git would have waited for good", outcome.Pipes...)
	}
	if len(outcome.Edited) > 0 {
		p.Say("changed during the run: " + strings.Join(outcome.Edited, ", ") +
			"; if that was not you, read it before you trust it")
	}

	var held []string
	for _, item := range outcome.Held {
		// An earlier run may have been in another work tree than this one.
		name, inRoot := strings.CutPrefix(item.Path, outcome.Root+"/")
		if !inRoot {
			name = p.Name(item.Path)
		}
		held = append(held, name+": "+item.Reason)
	}
	if len(held) > 0 {
		p.Say("held "+text.Count(len(held), "file")+" for `boxenv review`", held...)
	}
}
