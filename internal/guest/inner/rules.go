package inner

import (
	"encoding/json"
	"errors"
	"os"

	"boxenv/internal/plan/innerbox"
)

// ErrNoRules reports that this process is on the host, or in a box that has no rules for programs.
var ErrNoRules = errors.New("there are no rules for programs")

// LoadRules reads the rules that the plan has put in this box.
func LoadRules() (innerbox.Rules, error) {
	data, err := os.ReadFile(innerbox.File)
	if err != nil {
		return innerbox.Rules{}, ErrNoRules
	}

	var rules innerbox.Rules
	if err := json.Unmarshal(data, &rules); err != nil {
		return innerbox.Rules{}, err
	}
	return rules, nil
}
