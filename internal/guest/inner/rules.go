// Package inner runs a program of a box, and all that it starts, in a box of its own inside that one.
// This is that box's first process. It imports little, so that it starts early.
package inner

import (
	"encoding/json"
	"errors"
	"os"

	"boxenv/internal/plan/innerbox"
)

// CallKind is the one call that an inner box can make to the host: to have the network of another inside it served.
const CallKind = "program"

// Rules are the box's rules for programs.
type Rules struct{ innerbox.Rules }

// ErrNoRules reports the host, or a box that has none.
var ErrNoRules = errors.New("there are no rules for programs")

// Load reads the rules.
func Load() (r Rules, _ error) {
	data, err := os.ReadFile(innerbox.File)
	if err != nil {
		return r, ErrNoRules
	}
	err = json.Unmarshal(data, &r)
	return r, err
}
