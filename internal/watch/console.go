package watch

import (
	"errors"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/history"
	"boxenv/internal/session/failure"
	"boxenv/internal/workspace/patch"
)

const maxOutput = 2 << 20

// result is the page's console: it keeps the start of what a session shows, and nobody answers there.
type result struct {
	OK      bool           `json:"ok"`
	Output  string         `json:"output"`
	Cut     bool           `json:"cut"`
	Message string         `json:"message"`
	Listing *patch.Listing `json:"listing"`
	Offer   string         `json:"offer"` // if set, nothing was done yet; the same request with this as its state does what is shown

	agreed          string // the state that came with the request
	output, message strings.Builder
}

func (r *result) Show(kind ui.Kind, line string) {
	if line = ui.Format(kind, line) + "\n"; kind >= ui.Message {
		r.message.WriteString(line)
	} else if r.Cut = r.Cut || r.output.Len()+len(line) > maxOutput; !r.Cut {
		r.output.WriteString(line)
	}
}

func (*result) Attended() bool { return false }

func (*result) Ask(string, string) (byte, error) { return 0, ui.ErrInterrupted }

func (r *result) Agreed(state string) bool {
	if state != r.agreed {
		r.Offer = state
	}
	return state == r.agreed
}

func (r *result) list(listing patch.Listing) error {
	r.Listing = &listing
	return nil
}

// end takes what the session has returned.
func (r *result) end(err error) {
	if r.OK = err == nil; !errors.Is(err, history.ErrOffered) {
		failure.Warn(ui.UI{Console: r}, err)
	}
	r.Output, r.Message = r.output.String(), strings.TrimSpace(r.message.String())
}
