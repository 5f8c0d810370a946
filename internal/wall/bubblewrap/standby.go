package bubblewrap

import (
	"os"
	"reflect"

	"boxenv/internal/plan"
)

// Prepare starts an empty box on standby, so that bubblewrap works while the gate decides and the plan is built.
// This saves about a tenth of a launch. It cannot change what a box gets, since Make takes the standby box only if it
// is exactly the one that it would have started.
func (w *Wall) Prepare(empty plan.Plan, stderr *os.File) (drop func()) {
	// If this fails, Make tries again, and reports the error.
	w.standby, _ = w.startEmptyBox(specOf(empty), stderr)
	return w.dropStandby
}

func (w *Wall) dropStandby() {
	if w.standby != nil {
		w.standby.end()
		w.standby = nil
	}
}

// emptyBoxFor returns the standby box if it fits a plan, and otherwise starts another.
func (w *Wall) emptyBoxFor(p plan.Plan, stderr *os.File) (*emptyBox, error) {
	spec := specOf(p)

	standby := w.standby
	if standby != nil && standby.stderr == stderr && reflect.DeepEqual(standby.spec, spec) {
		w.standby = nil
		return standby, nil
	}

	w.dropStandby()
	return w.startEmptyBox(spec, stderr)
}
