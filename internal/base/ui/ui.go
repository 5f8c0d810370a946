// Package ui is how boxenv asks and prints, whether to a terminal, the page or a test.
package ui

import (
	"errors"
	"fmt"
	"strings"

	"boxenv/internal/base/text"
)

// Kind says what a line is.
type Kind int

// The kinds of line. Those before Message are a command's answer, and the rest is said beside it.
const (
	Answer Kind = iota
	Data        // JSON, which has its own escapes
	Title       // of one change in a patch
	Patch       // a line of a unified diff
	Message
	Detail // continues a Message
	Hint   // the next step
)

// Console is where the user is.
type Console interface {
	// Show takes text that a box may have written.
	Show(kind Kind, line string)
	// Attended reports whether somebody is there to answer.
	Attended() bool
	// Ask returns one of choices. The first is the default.
	Ask(question, choices string) (byte, error)
}

// ErrInterrupted reports a question that the user has walked away from.
var ErrInterrupted = errors.New("interrupted")

// Format returns a line as it reads, with nothing in it that could act on a terminal.
func Format(kind Kind, line string) string {
	if kind == Data {
		return line
	}
	if kind == Patch {
		cells := strings.Split(line, "\t")
		for i := range cells {
			cells[i] = text.Printable(cells[i])
		}
		return strings.Join(cells, "\t")
	}
	return map[Kind]string{Detail: "  ", Hint: "hint: "}[kind] + text.Printable(line)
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

// Confirm returns nil if the user agrees, or yes is set.
func (u UI) Confirm(question string, yes bool) error {
	if yes {
		return nil
	}
	if !u.Attended() {
		return WithHint(errors.New("nothing was done, because there is no terminal to ask on"), "run it again with --yes")
	}
	if key, err := u.Ask(question+" [y/N]", "ny"); key != 'y' {
		return errors.Join(errors.New("nothing was done"), err)
	}
	return nil
}

// Few cuts a list down to ten lines and a count.
func Few(lines []string) []string {
	if more := len(lines) - 10; more > 1 {
		return append(lines[:10:10], fmt.Sprintf("and %d more", more))
	}
	return lines
}

// HintedError carries its own next step.
type HintedError struct {
	error

	Hint string
}

func (e HintedError) Unwrap() error { return e.error }

// WithHint adds the next step to an error.
func WithHint(err error, hint string) error { return HintedError{err, hint} }
