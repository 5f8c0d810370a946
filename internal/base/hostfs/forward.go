package hostfs

// The old names, until their last callers have gone.
var (
	StampBehind = StampOfTarget
	StampIn     = StampFromInfo
)

// Attempt is ResolvePartly.
func (t Tree) Attempt(path string) Resolved { return t.ResolvePartly(path) }

// Turns is Detours.
func (r Resolved) Turns() []string { return r.Detours() }
