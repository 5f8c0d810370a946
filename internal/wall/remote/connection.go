package remote

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/guest/link"
	"boxenv/internal/policy"
	"boxenv/internal/wall"
)

// The machine answers with one of these, after answerMark on a line of its own. A login script may print other lines.
const (
	answerMark = "boxenv-says "

	// answerWants asks for boxenv's program. The output of `uname -sm` follows it.
	answerWants = "wants "
	// answerStarted says that boxenv runs there, and waits for a request.
	answerStarted = "started"
	// answerReady says that the link's remote end runs, and has the stream from here on.
	answerReady = "ready"
	// answerNoBox says that the machine cannot make a box.
	answerNoBox = "no box"
	// answerLost says that the machine does not have the work that is to be fetched.
	answerLost = "lost"
)

const (
	// maxLines is how many lines of each of the machine's two streams are heeded.
	maxLines = 200
	// maxLineLength is the greatest length of a line before the link begins, in bytes.
	maxLineLength = 4096
	// lastWordsPatience is how long the connect command's errors are read once it has exited.
	lastWordsPatience = 50 * time.Millisecond
	// closePatience is how long the connect command may take to end by itself.
	closePatience = 3 * time.Second
)

// Connection is a machine's running connect command, such as ssh, with boxenv at its other end.
type Connection struct {
	policy.Machine

	// in and out are the pipes to the command's input and from its output.
	in, out *os.File
	process *os.Process
	// ended is closed once the command's errors have all been read.
	ended chan struct{}
	ui    ui.UI

	mu sync.Mutex
	// postponing is set while the user's terminal belongs to the box's command.
	postponing bool
	// postponed lists what the machine has said meanwhile.
	postponed []string
}

// Connect starts cmd, which is a machine's connect command, and has the machine start boxenv. Unless the machine has
// this very program, it is first sent the file self.
func Connect(m policy.Machine, cmd *exec.Cmd, self string, u ui.UI) (*Connection, error) {
	c := &Connection{Machine: m, ui: u, ended: make(chan struct{})}
	if err := c.start(cmd); err != nil {
		return nil, fmt.Errorf("cannot start the command that connects to %s: %w", m.Name, err)
	}
	if err := c.startBoxenv(self); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// start has the connect command run a login shell on the machine.
func (c *Connection) start(cmd *exec.Cmd) error {
	theirInput, in, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirInput.Close()
	out, theirOutput, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirOutput.Close()
	complaints, theirErrors, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirErrors.Close()

	cmd.Args = append(cmd.Args, "sh", "-l")
	cmd.Stdin = theirInput
	cmd.Stdout = theirOutput
	cmd.Stderr = theirErrors
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL

	// The command stays in this job, so that it can ask for a password. Ctrl-C and Ctrl-Z must not cut the connection.
	if err := wall.StartWithBlocked(cmd, terminalSignals); err != nil {
		return err
	}
	c.in = in
	c.out = out
	c.process = cmd.Process

	go func() {
		// The command's status adds nothing to what it has said. It may have left a daemon that keeps the pipe open.
		_ = cmd.Wait()
		_ = complaints.SetDeadline(time.Now().Add(lastWordsPatience))
	}()
	go c.showComplaints(complaints)
	return nil
}

// terminalSignals are those that the user's keys send to a job.
var terminalSignals = []syscall.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP}

// showComplaints shows the first lines of the connect command's errors, and drops the rest.
func (c *Connection) showComplaints(complaints *os.File) {
	defer close(c.ended)
	defer complaints.Close()

	lines := bufio.NewScanner(complaints)
	for count := 0; count < maxLines && lines.Scan(); count++ {
		c.show(lines.Text())
	}
	_, _ = io.Copy(io.Discard, complaints)
}

// show shows a line of the machine's to the user, now or at Close.
func (c *Connection) show(line string) {
	line = strings.TrimSpace(line)
	if line == "" {
		return
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.postponing {
		c.postponed = append(c.postponed, line)
		return
	}
	c.ui.Say(c.Name + " says: " + text.Clip(line))
}

// postponeLines keeps the machine's lines off the screen until Close.
func (c *Connection) postponeLines() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.postponing = true
}

// takePostponed ends postponeLines, and returns the lines.
func (c *Connection) takePostponed() []string {
	c.mu.Lock()
	defer c.mu.Unlock()

	lines := c.postponed
	c.postponing = false
	c.postponed = nil
	return lines
}

// readAnswer returns the machine's next answer, clipped so that it is safe to show.
// If the machine gives none, the result is empty, or is the line at which its output ended.
func (c *Connection) readAnswer() string {
	for range maxLines {
		line, err := link.ReadLine(c.out, maxLineLength)
		answer, found := strings.CutPrefix(line, answerMark)
		if found || err != nil {
			return text.Clip(answer)
		}
	}
	return ""
}

// fail closes a connection that has not given the expected answer, and returns the error for that.
func (c *Connection) fail() error {
	c.Close()

	const hint = "check that `%s … sh -l` of machines.%s.connect gives a shell there, with its input and no terminal"
	return ui.WithHint(errors.New("cannot start boxenv on "+c.Name), fmt.Sprintf(hint, c.Connect[0], c.Name))
}

// Close waits a little for the machine to end by itself, and shows what it has said meanwhile.
// It may be called more than once.
func (c *Connection) Close() {
	c.in.Close()
	c.out.Close()

	select {
	case <-c.ended:
	case <-time.After(closePatience):
	}
	// This fails if the command has ended, as it should have.
	_ = c.process.Kill()

	for _, line := range c.takePostponed() {
		c.show(line)
	}
}
