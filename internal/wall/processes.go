package wall

import "os"

// Processes are those of a box whose command has started.
type Processes interface {
	Signal(sig os.Signal)
	Kill()
	// Wait returns the command's exit status, once no process is left.
	Wait() int
}
