// Package wall is the seam between a plan and whatever makes a box of it. It has the interfaces, and what the walls
// share. Each wall is a package below this one: bubblewrap makes every box, and gvisor and remote build on it.
package wall

import (
	"io/fs"
	"os"
	"syscall"

	"boxenv/internal/guest"
	"boxenv/internal/plan"
)

// Wall turns plans into boxes. A box gets all that its plan says, or there is an error; only a cache may be left out.
// stderr is the file that the box's command gets as its standard error.
type Wall interface {
	// Prepare starts an empty box for Make to take, while the real plan is not known yet. Its plan is that of
	// plan.Inputs.Empty. drop ends the empty box, unless Make has taken it.
	Prepare(empty plan.Plan, stderr *os.File) (drop func())
	// Make returns while the box is still being made. The plan's files contain their secrets by now.
	Make(p plan.Plan, stderr *os.File) (Box, error)
	// Describe returns the command that Make would start, and the mounts that the box would have.
	Describe(p plan.Plan) ([]string, []plan.Mount, error)
	// CanLayer reports whether these mounts would work with the kind plan.HostLayered.
	CanLayer(mounts []plan.Mount) bool
}

// Box is a box whose first process is the guest. It ends when boxenv does.
//
// The caller calls Ready, Enclose and Start in that order, and Close at the end. Before Ready has returned, it may
// call only Close, Kill and Wait.
type Box interface {
	// Ready waits until the box has its mounts.
	Ready() error
	// Enclose mounts the plan's Filtered folders, EnvFiles and StandIns, and fixes its Pins in place. After that, the
	// box cannot get around any mount that protects a path. filter is nil if the plan has no Filtered folders.
	Enclose(filter Filter) error
	// Start returns once the command runs. boxFile stays open for as long as anything runs in the box; it is the
	// journal's, or nil.
	Start(job guest.Job, boxFile *os.File) error
	// Close ends the box if need be, and frees what it had. Its error names the limits that the box ran into.
	Close() error

	// PID returns the guest's process ID on the host.
	PID() int
	// Socket makes a socket in the box's network. The arguments are those of socket(2).
	Socket(domain, kind, protocol int) (*os.File, error)
	// Calls returns the socket that listens for what the box asks of its run.
	Calls() *os.File
	// Admit lets whoever has the other end of a socket begin a guest.Visit.
	Admit(socket *os.File) error
	// Tell shows a line to the program that has connected from a port of the box.
	Tell(port uint16, line string)

	// Show makes a file or folder of the host's readable at its canonical path, if it is still the one that was seen.
	Show(path string, seen fs.FileInfo) error
	// Unlock turns a read-only box into the writable one of p. The other arguments are those of Enclose and Start.
	Unlock(p plan.Plan, filter Filter, boxFile *os.File) error
	// Protect hides and protects again each path that the host has replaced. It returns the paths after whose change
	// it should be called again. It leaves the plan's EnvFiles to Overmount.
	Protect() ([]string, error)
	// Overmount shows data, read-only, in the place of a file.
	Overmount(path string, data []byte) error

	Processes
}

// Processes are those of a box whose command has started.
type Processes interface {
	// Signal passes a signal to the command.
	Signal(sig os.Signal)
	// Kill ends every process.
	Kill()
	// Frozen waits until the command has stopped and all the others with it, and returns the signal that stopped it.
	// They stay stopped until the box is sent SIGCONT. It returns 0 once the box has ended.
	Frozen() syscall.Signal
	// Suspend stops boxenv's own job, until that is continued or something runs in the frozen box.
	Suspend(by syscall.Signal)
	// Wait returns the command's exit status, once no process is left that the command has started.
	Wait() int
}

// Filter answers for the folders in a plan's Filtered.
type Filter interface {
	// Serve takes over the descriptor of a FUSE mount, and returns once that mount is gone.
	Serve(dir string, device int)
}
