package guest

import (
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Go's runtime has a thread that wakes every 20 µs while the others make system calls, which takes a tenth of
// a launch's processor time. Linux lets a thread's timers be late by its slack, which new threads and processes inherit.
const idleSlack = 300_000 // ns

// usersSlack is the one that boxenv was started with, and that the command gets.
var usersSlack = sync.OnceValue(func() int {
	slack, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0) // It cannot fail.
	return slack
})

// Unhurry raises the slack of this process, and so of the guests that it starts.
func Unhurry() {
	if slack := usersSlack(); slack > 0 && slack < idleSlack {
		_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, idleSlack, 0) // It only saves time.
	}
}
