package session

import (
	"crypto/sha256"
	"errors"
	"fmt"
)

// Offerer is a console that cannot wait for an answer, as the page cannot. One session shows the user what would
// happen, and a later one does that, unless something has moved since.
type Offerer interface {
	// Agreed reports whether state is the one that the user has seen and agreed to. If not, it is shown next.
	Agreed(state string) bool
}

// ErrOffered reports that nothing was done, because the user has yet to agree to what was just shown.
var ErrOffered = errors.New("nothing was done yet")

// offer comes right before something is done, under the locks that keep state true. agreed means that the user has seen it.
func (s *Session) offer(state string) (agreed bool, _ error) {
	offerer, ok := s.Console.(Offerer)
	if ok && !offerer.Agreed(fmt.Sprintf("%x", sha256.Sum256([]byte(state)))) {
		return false, ErrOffered
	}
	return ok, nil
}
