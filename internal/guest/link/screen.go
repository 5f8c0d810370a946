package link

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"boxenv/internal/guest"
)

// screen is the user's terminal while the command has it. Errors in setting its modes are dropped: the terminal is
// then gone, or the user's shell puts it right at its next prompt.
type screen struct {
	// saved has the terminal's modes from before. It is nil if the command does not have the terminal.
	saved *term.State
}

// lendScreen asks for a terminal in the job, if both the command's input and its output are the user's terminal.
// It then puts the user's in raw mode, so that every key goes on to the remote one.
func lendScreen(j *job) screen {
	modes, err := unix.IoctlGetTermios(unix.Stdin, unix.TCGETS)
	if err != nil {
		return screen{}
	}
	size, err := unix.IoctlGetWinsize(unix.Stdout, unix.TIOCGWINSZ)
	if err != nil {
		return screen{}
	}

	j.Terminal = modes
	j.Size = *size
	j.ErrorsToTerminal = term.IsTerminal(unix.Stderr)

	saved, _ := term.MakeRaw(unix.Stdin)
	return screen{saved: saved}
}

func (s screen) isLent() bool {
	return s.saved != nil
}

// newline returns what ends a line. A terminal that is lent is in raw mode, and does not add the carriage return.
func (s screen) newline() string {
	if s.isLent() {
		return "\r\n"
	}
	return "\n"
}

func (s screen) restore() {
	if s.isLent() {
		_ = term.Restore(unix.Stdin, s.saved)
	}
}

// reset tidies up after a program that had no chance to.
func (s screen) reset() {
	s.restore()
	if s.isLent() {
		_, _ = os.Stdout.WriteString(guest.PlainScreen)
	}
}

// suspend stops this process, because the real command has stopped. The guest then freezes the box here, and boxenv
// stops its job. It returns once they go on.
func (s screen) suspend() {
	s.restore()

	continued := make(chan os.Signal, 1)
	signal.Notify(continued, unix.SIGCONT)
	defer signal.Stop(continued)
	_ = unix.Kill(os.Getpid(), unix.SIGSTOP)
	<-continued

	if s.isLent() {
		_, _ = term.MakeRaw(unix.Stdin)
	}
}
