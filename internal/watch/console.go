package watch

import (
	"errors"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/history"
	"boxenv/internal/session/failure"
	"boxenv/internal/workspace/patch"
)

// maxOutput is how many bytes of a diff are sent to the page.
const maxOutput = 2 << 20

// result is the reply to an action. It is also the action's ui.Console: it keeps what a command would print, and
// nobody can be asked through it.
type result struct {
	OK bool `json:"ok"`
	// Output is what a command would print on standard output.
	Output string `json:"output"`
	// Cut is set if Output is only the start of that.
	Cut bool `json:"cut"`
	// Message is what a command would print on standard error.
	Message string         `json:"message"`
	Listing *patch.Listing `json:"listing"`
	// Offer is set if nothing has been done yet, and the result shows what would be. To agree to that, the page sends
	// the same request again with Offer as its state.
	Offer string `json:"offer"`

	// agreed is the state that came with the request.
	agreed  string
	output  strings.Builder
	message strings.Builder
}

// Show keeps a line.
func (r *result) Show(kind ui.Kind, line string) {
	line = ui.Format(kind, line) + "\n"
	if kind >= ui.Message {
		r.message.WriteString(line)
		return
	}

	if r.output.Len()+len(line) > maxOutput {
		r.Cut = true
	}
	if !r.Cut {
		r.output.WriteString(line)
	}
}

// Attended reports that nobody is there to answer a question.
func (*result) Attended() bool { return false }

// Ask fails, since nobody is there to answer.
func (*result) Ask(string, string) (byte, error) { return 0, ui.ErrInterrupted }

// Agreed reports whether the user has seen what an action does in this state of the files. If not, it offers that.
func (r *result) Agreed(state string) bool {
	if state == r.agreed {
		return true
	}
	r.Offer = state
	return false
}

func (r *result) setListing(listing patch.Listing) error {
	r.Listing = &listing
	return nil
}

// finish takes the action's error, and returns the result as it is to be sent.
func (r *result) finish(err error) *result {
	r.OK = err == nil
	if !errors.Is(err, history.ErrOffered) {
		failure.Warn(ui.UI{Console: r}, err)
	}
	r.Output = r.output.String()
	r.Message = strings.TrimSpace(r.message.String())
	return r
}
