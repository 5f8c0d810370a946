package wall

import (
	"os"
	"syscall"
)

// Processes are those of a box whose command has started.
type Processes interface {
	Signal(sig os.Signal)
	Kill()
	// Frozen waits until the command has stopped and all the others with it, and returns the signal that did it,
	// or 0 once the box has ended. They stay stopped until the box is sent SIGCONT.
	Frozen() syscall.Signal
	// Suspend stops boxenv's own job, until that is continued or something runs in the frozen box.
	Suspend(by syscall.Signal)
	// Wait returns the command's exit status, once no process is left that the command has started.
	Wait() int
}
