package session

import (
	"os"
	"os/signal"
	"sync"

	"boxenv/internal/guest"
	"boxenv/internal/session/tempdir"
	"boxenv/internal/wall/remote"
)

// signalBuffer is how many signals can wait to be passed on to the command.
const signalBuffer = 32

// resources is what a run has to release, however it ends. A field is nil until the run has got that far. They are
// released in one place because the order is not simply the reverse of that in which they are taken.
type resources struct {
	// signals gets those that boxenv catches.
	signals chan os.Signal
	// dropEmptyBox ends the box that the wall has started early, unless the run's box was made of it.
	dropEmptyBox func()
	machine      *remote.Connection
	temp         *tempdir.Dir
	draft        *runDraft
	box          *box
}

func newResources() *resources { return &resources{signals: make(chan os.Signal, signalBuffer)} }

// endBox returns once nothing runs in the box of a launch, so that what it has written can be checked.
func (r *resources) endBox(live *state) {
	r.box.end()
	// A draft is read next, so its mounts have to go now. After a writable run, unmounting would only slow the check.
	if len(live.journals()) == 0 {
		r.box.free()
	}
	r.closeMachine()
	r.temp.BeginTidying(live.currentPlan())
}

func (r *resources) release() {
	// Giving up each signal takes a round trip to another thread, so that goes on beside the rest.
	var signals sync.WaitGroup
	defer signals.Wait()
	signals.Go(func() {
		guest.AllowStops()
		signal.Stop(r.signals)
	})

	if r.dropEmptyBox != nil {
		r.dropEmptyBox()
	}
	if r.temp != nil {
		r.temp.Close()
	}
	if r.box != nil {
		r.box.free()
	}
	r.closeMachine()
	// The draft stays locked until no box has it mounted.
	if r.draft != nil {
		r.draft.Close()
	}
}

// closeMachine ends the connection to another machine, if there is one. It may be called again.
func (r *resources) closeMachine() {
	if r.machine != nil {
		r.machine.Close()
	}
}
