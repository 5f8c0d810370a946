package plan

// Granted is the origin of a host that the user has allowed to a running box.
const Granted = "your answer to a request"

// Half only keeps the inputs for Build.
type Half struct{ in Inputs }

// Begin only keeps the inputs for Build.
func Begin(in Inputs) Half { return Half{in: in} }

// Finish is Build.
func (h Half) Finish(run Run) (Plan, error) { return Build(h.in, run) }
