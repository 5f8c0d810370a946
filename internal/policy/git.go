package policy

// Push says when the host pushes for a box.
type Push string

// The values of git.push.
const (
	PushAsk      Push = "ask"
	PushBranches Push = "branches" // any but the remote's default one goes unasked
	PushNo       Push = "no"
)

// Fetches reports whether the host fetches for a box.
func (p Policy) Fetches() bool {
	if p.fetch != nil {
		return *p.fetch
	}
	return p.Net != NetNone
}

// Pushes returns git.push as it is in effect.
func (p Policy) Pushes() Push {
	switch {
	case p.push != "":
		return p.push
	case p.Net == NetNone:
		return PushNo
	}
	return PushAsk
}
