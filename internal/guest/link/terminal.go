package link

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// standardFiles are the real command's descriptors 0, 1 and 2, and the remote end's side of each.
type standardFiles struct {
	// inner has the command's ends.
	inner [3]*os.File

	// terminal is nil if the command has only pipes.
	terminal *terminal
	input    *os.File
	output   io.Reader
	// errors is nil if they go to the terminal.
	errors io.Reader
}

// openStandardFiles makes the terminal or the pipes that a job asks for.
func openStandardFiles(j *job) (*standardFiles, error) {
	std := &standardFiles{}
	if j.Terminal != nil {
		if err := std.useTerminal(j); err != nil {
			return nil, err
		}
	} else if err := std.usePipes(); err != nil {
		return nil, err
	}

	if j.ErrorsToTerminal {
		std.inner[2] = std.inner[0]
		return std, nil
	}

	from, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	std.errors = from
	std.inner[2] = to
	return std, nil
}

// useTerminal makes one the command's input and output.
func (s *standardFiles) useTerminal(j *job) error {
	t, inner, err := openTerminal(j.Terminal, &j.Size)
	if err != nil {
		return err
	}

	s.terminal = t
	s.input = t.master
	s.output = t
	s.inner[0] = inner
	s.inner[1] = inner
	return nil
}

// usePipes makes one for the command's input, and one for its output.
func (s *standardFiles) usePipes() error {
	from, to, err := os.Pipe()
	if err != nil {
		return err
	}
	s.inner[0] = from
	s.input = to

	from, to, err = os.Pipe()
	if err != nil {
		return err
	}
	s.output = from
	s.inner[1] = to
	return nil
}

// copyInput passes the user's input to the command. A terminal stays open at its end, since it is also the output.
func (s *standardFiles) copyInput(from net.Conn) {
	_, _ = io.Copy(s.input, from)
	if s.terminal == nil {
		s.input.Close()
	}
}

// terminal is the remote end's side of the command's terminal.
type terminal struct {
	master *os.File

	// ended and endMark are the two ends of a pipe, which is closed once nothing of the job is left. A gVisor from
	// before 2023 never reports the end of a terminal's output by itself.
	ended, endMark *os.File
}

// openTerminal makes a terminal, and returns the command's side of it too.
func openTerminal(modes *unix.Termios, size *unix.Winsize) (*terminal, *os.File, error) {
	ended, endMark, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}

	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	if err != nil {
		return nil, nil, err
	}
	if err := unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0); err != nil {
		return nil, nil, err
	}
	inner, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}

	if err := control(int(inner.Fd()), modes, size); err != nil {
		return nil, nil, err
	}
	return &terminal{master: master, ended: ended, endMark: endMark}, inner, nil
}

// control makes a terminal this process's controlling one, and sets its modes and size.
//
// The command is then a job in this process's session. If it led the session itself, no process could continue it,
// and so Linux would not let Ctrl-Z stop it.
func control(fd int, modes *unix.Termios, size *unix.Winsize) error {
	// This fails if the process leads a session already.
	_, _ = unix.Setsid()

	// This process is about to be in the terminal's background, and must not be stopped for that.
	signal.Notify(make(chan os.Signal, 1), unix.SIGTTOU, unix.SIGTTIN)

	if err := unix.IoctlSetInt(fd, unix.TIOCSCTTY, 0); err != nil {
		return err
	}
	if err := unix.IoctlSetTermios(fd, unix.TCSETS, modes); err != nil {
		return err
	}
	return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, size)
}

// Read returns what the command has written. It reports io.EOF once the job has ended and all of that has been read.
func (t *terminal) Read(data []byte) (int, error) {
	// The kernel checks these in order. So if it sees the end, it also sees all that was written before the end.
	files := []unix.PollFd{
		{Fd: int32(t.ended.Fd()), Events: unix.POLLIN},
		{Fd: int32(t.master.Fd()), Events: unix.POLLIN},
	}
	for {
		_, err := unix.Poll(files, -1)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if hasOutput := files[1].Revents != 0; err == nil && !hasOutput {
			return 0, io.EOF
		}
		return t.master.Read(data)
	}
}

// markEnded lets Read end. It comes once nothing of the job is left.
func (t *terminal) markEnded() {
	t.endMark.Close()
}

func (t *terminal) resize(size *unix.Winsize) {
	// If this fails, the command keeps the size that it had.
	_ = unix.IoctlSetWinsize(int(t.master.Fd()), unix.TIOCSWINSZ, size)
}
