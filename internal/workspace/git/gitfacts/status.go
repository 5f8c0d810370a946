package gitfacts

// ChangeKind says how a file differs from HEAD.
type ChangeKind string

// The kinds of change.
const (
	Modified   ChangeKind = "modified"
	Deleted    ChangeKind = "deleted"
	Staged     ChangeKind = "staged"
	Untracked  ChangeKind = "untracked"
	Conflicted ChangeKind = "conflicted"
)

// Change is a file that is not committed. Its path is relative to the work tree.
type Change struct {
	Path string
	Kind ChangeKind
}
