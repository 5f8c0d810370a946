package guest

import (
	"io"
	"os"
	"syscall"
	"time"
)

const (
	// settle is how long a signal sent to the whole job may take to arrive here.
	settle = 20 * time.Millisecond
	// echo is how long boxenv may take to pass that same signal on.
	echo = time.Second
)

// relay sends the command each signal that boxenv passes on, until boxenv is gone.
//
// The box shares boxenv's process group, so Ctrl-C reaches the command by
// itself, and must not reach it twice. This process is in that group too: a
// signal that came both ways was sent to the group, and is dropped.
func relay(input io.ByteReader, direct <-chan os.Signal, command int) {
	seen := map[os.Signal][]time.Time{}
	for {
		number, err := input.ReadByte()
		if err != nil {
			return
		}
		time.Sleep(settle)
		for len(direct) > 0 {
			sig := <-direct
			seen[sig] = append(seen[sig], time.Now())
		}
		sig := syscall.Signal(number)
		for len(seen[sig]) > 0 && time.Since(seen[sig][0]) > echo {
			seen[sig] = seen[sig][1:]
		}
		toGroup := len(seen[sig]) > 0
		if toGroup {
			seen[sig] = seen[sig][1:]
		}
		// An interactive shell leaves the group.
		if group, _ := syscall.Getpgid(command); !toGroup || group != syscall.Getpgrp() {
			_ = syscall.Kill(command, sig) // It may have just ended.
		}
	}
}
