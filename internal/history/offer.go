package history

import (
	"crypto/sha256"
	"errors"
	"fmt"
)

// Offerer is a console that cannot wait for an answer, as the page cannot. One call shows the user what would happen,
// and a later call does that, unless something has changed since.
type Offerer interface {
	// Agreed reports whether state is the one that the user has seen and agreed to. If not, it is shown next.
	Agreed(state string) bool
}

// ErrOffered reports that nothing was done, because the user has yet to agree to what was just shown.
var ErrOffered = errors.New("nothing was done yet")

// offer asks an Offerer whether the user has agreed to state, which stands for exactly what is about to be done. Call
// it right before acting, under the locks that keep state true. If they have not agreed, it returns ErrOffered. For
// any other console it returns false and no error, and the caller asks in the usual way.
func (h History) offer(state string) (agreed bool, _ error) {
	offerer, ok := h.Console.(Offerer)
	if !ok {
		return false, nil
	}
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(state)))
	if !offerer.Agreed(digest) {
		return false, ErrOffered
	}
	return true, nil
}
