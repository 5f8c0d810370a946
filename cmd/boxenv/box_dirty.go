package main

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"boxenv/internal/policy"
)

// onDirty says what is unsaved, and returns what the run is to be.
func (b *box) onDirty(ctx context.Context, yes bool) (policy.OnDirty, error) {
	choice := b.Policy.OnDirty
	for _, reason := range b.verdict.Reasons {
		say(reason.Summary)
		for _, item := range few(reason.Items) {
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
	if err == nil { // The question may have waited for hours.
		verdict := b.verdict
		err = errors.Join(b.gather(ctx, true), b.readKeys())
		b.verdict = verdict
	}
	return map[byte]policy.OnDirty{'r': policy.ReadOnly, 'w': policy.Write, 'd': policy.Draft}[key], err
}

// isQuick reports a call such as `claude --version`, which must never stop to ask.
func (b *box) isQuick() bool {
	quick := b.Policy.Profiles.Agents[filepath.Base(b.command[0])].Quick
	return len(b.command) > 1 && (slices.Contains(quick, b.command[1]) || slices.Contains(quick, b.command[len(b.command)-1]))
}
