package gitfacts

import (
	"slices"
)

// Differs reports a tracked file that is not as the index has it. The path is relative to the work tree.
func (f Facts) Differs(path string) bool { return slices.Contains(f.Differing, path) }
