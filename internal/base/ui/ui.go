// Package ui is how boxenv asks and prints, whether to a terminal, the page or a test.
package ui

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"boxenv/internal/base/text"
)

// Kind says what a line is.
type Kind int

// The kinds before Message make up a command's answer. The others are said beside it.
const (
	// Answer is an ordinary line of the answer.
	Answer Kind = iota
	// Data is a line of JSON, which has its own escapes.
	Data
	// Title introduces one change in a patch.
	Title
	// Patch is a line of a unified diff.
	Patch
	// Message tells the user what has happened.
	Message
	// Detail continues a Message.
	Detail
	// Hint gives the next step.
	Hint
)

// Console is where the user is.
type Console interface {
	// Show prints a line, which may have text that a box has written.
	Show(kind Kind, line string)
	// Attended reports whether somebody is there to answer.
	Attended() bool
	// Ask returns the key that the user has pressed, which is one of choices. The first is the default.
	Ask(question, choices string) (byte, error)
}

// ErrInterrupted reports a question that the user has cancelled.
var ErrInterrupted = errors.New("interrupted")

// Format returns a line as it reads, with nothing in it that could act on a terminal.
func Format(kind Kind, line string) string {
	switch kind {
	case Data:
		return line
	case Patch:
		// A patch keeps its tabs, which Printable would escape.
		cells := strings.Split(line, "\t")
		for i := range cells {
			cells[i] = text.Printable(cells[i])
		}
		return strings.Join(cells, "\t")
	case Detail:
		return "  " + text.Printable(line)
	case Hint:
		return "hint: " + text.Printable(line)
	case Answer, Title, Message:
	}
	return text.Printable(line)
}

// UI is a console with the usual ways to use it.
type UI struct{ Console }

// Print shows a line of the answer.
func (u UI) Print(line string) { u.Show(Answer, line) }

// Say tells the user what happened, with the first few of details.
func (u UI) Say(line string, details ...string) {
	u.Show(Message, line)
	for _, detail := range Few(details) {
		u.Show(Detail, detail)
	}
}

// Hint gives the next step.
func (u UI) Hint(line string) { u.Show(Hint, line) }

var errDeclined = errors.New("nothing was done")

// Confirm returns nil if the user agrees, or yes is set.
func (u UI) Confirm(question string, yes bool) error {
	if yes {
		return nil
	}
	if !u.Attended() {
		err := errors.New("nothing was done, because there is no terminal to ask on")
		return WithHint(err, "run it again with --yes")
	}
	key, err := u.Ask(question+" [y/N]", "ny")
	if err != nil {
		return errors.Join(errDeclined, err)
	}
	if key != 'y' {
		return errDeclined
	}
	return nil
}

// Few cuts a list down to ten lines and a count.
func Few(lines []string) []string {
	const shown = 10
	more := len(lines) - shown
	// A count in the place of a single line would save nothing.
	if more <= 1 {
		return lines
	}
	return append(slices.Clone(lines[:shown]), fmt.Sprintf("and %d more", more))
}

// HintedError carries its own next step.
type HintedError struct {
	error

	Hint string
}

func (e HintedError) Unwrap() error { return e.error }

// WithHint adds the next step to an error.
func WithHint(err error, hint string) error { return HintedError{error: err, Hint: hint} }
