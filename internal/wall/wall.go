// Package wall is the seam between a plan and whatever makes a box of it. Each wall is a package below this one.
package wall

import (
	"io/fs"
	"os"

	"boxenv/internal/guest"
	"boxenv/internal/plan"
)

// Wall turns plans into boxes. It gives all that a plan says, or an error; only a cache may be left out.
type Wall interface {
	// Prepare starts what it can of a box whose plan is not known yet, given its plan.Inputs's Empty one.
	// drop ends that, unless Make has taken it.
	Prepare(empty plan.Plan, stderr *os.File) (drop func())
	// Make returns while the box is still being made. The plan's files have their secrets by now.
	Make(p plan.Plan, stderr *os.File) (Box, error)
	// Describe returns the command that Make would start, and the mounts that the box would have.
	Describe(p plan.Plan) ([]string, []plan.Mount, error)
	// CanLayer reports whether these would work as plan.HostLayered mounts.
	CanLayer(mounts []plan.Mount) bool
}

// Box is a box whose first process is the guest. It ends when boxenv does.
type Box interface {
	// Ready waits until it is made. Of the rest, only Close, Kill and Wait may come before that.
	Ready() error
	// Enclose comes next. It mounts the plan's Filtered folders, Covers and StandIns, and holds its Pins. filter is nil if there are none.
	Enclose(filter Filter) error
	// PID is the guest's.
	PID() int
	// Socket makes a socket in the box's network.
	Socket(domain, kind, protocol int) (*os.File, error)
	// Calls listens for what the box asks of its run.
	Calls() *os.File
	// Show makes a file or folder of the host's readable at its canonical path, if that is still the one that was seen.
	Show(path string, seen fs.FileInfo) error
	// Unlock turns the box of a locked plan into that of p. The other arguments are those of Enclose and Start.
	Unlock(p plan.Plan, filter Filter, boxFile *os.File) error
	// Admit lets whoever has the other end of a socket open a guest.Visit.
	Admit(socket *os.File) error
	// Tell shows a line to the program that has connected from a port.
	Tell(port uint16, line string)
	// Protect hides and protects again what the host has replaced. It returns the paths whose change calls for that.
	Protect() ([]string, error)
	// Overmount shows data, read-only, in the place of a file. Protect leaves the plan's Covers to it.
	Overmount(path string, data []byte) error

	// Start returns once the command runs. boxFile is the journal's, or nil.
	Start(job guest.Job, boxFile *os.File) error
	Processes
	// Close ends the box if need be, and frees what it had. It reports the limits that it ran into.
	Close() error
}

// Filter answers for the folders of a plan's Filtered.
type Filter interface {
	// Serve takes over the descriptor of a FUSE mount, and returns once that is gone.
	Serve(dir string, device int)
}
