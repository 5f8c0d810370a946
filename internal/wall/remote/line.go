package remote

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/guest"
	"boxenv/internal/guest/link"
	"boxenv/internal/policy"
)

// What the far side answers, each after mark on a line of its own. A login script may print other lines.
const (
	mark    = "boxenv-says "
	wants   = "wants " // the program, for this system
	started = "started"
	ready   = "ready"
	noBox   = "no box"
	lost    = "lost"
)

// bootstrap has the far shell become boxenv. It is one line, and nothing follows it unasked, since a shell reads ahead.
const bootstrap = `cd; d="${XDG_STATE_HOME:-$HOME/.local/state}/boxenv/far"; f="$d/boxenv-%x"; n=%d; ` +
	`[ -x "$f" ] || { printf '\n%%s\n' "` + mark + wants + `$(uname -sm)"; (umask 77; mkdir -p "$d") && head -c $n >"$f.$$" && ` +
	`[ $(wc -c <"$f.$$") = $n ] && chmod 700 "$f.$$" && mv "$f.$$" "$f" || { rm -f "$f.$$"; exit 1; }; }; exec "$f" ` + hostArgument + "\n"

// maxLines bounds what a login may print, on each of its streams.
const maxLines = 200

// Connection is a machine's connect command, at whose other end boxenv runs.
type Connection struct {
	policy.Machine

	in, out *os.File
	process *os.Process
	ended   chan struct{}
	ui      ui.UI

	mu      sync.Mutex
	holding bool
	held    []string // what it has said while the command had the terminal
}

// Connect starts cmd, a machine's connect command, and puts the program self on that machine unless it is there.
func Connect(m policy.Machine, cmd *exec.Cmd, self string, u ui.UI) (*Connection, error) {
	l := &Connection{Machine: m, ui: u, ended: make(chan struct{})}
	if err := l.start(cmd); err != nil {
		return nil, fmt.Errorf("cannot start the command that connects to %s: %w", m.Name, err)
	}
	if err := l.install(self); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// startShielded starts a command in this job, so that it can ask for a password. It has the terminal's signals
// blocked, so that Ctrl-C and Ctrl-Z do not cut the line.
func startShielded(cmd *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	blocked := []syscall.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP}
	if err := guest.Mask(unix.SIG_BLOCK, blocked...); err != nil {
		return err
	}
	startErr := cmd.Start()
	unblockErr := guest.Mask(unix.SIG_UNBLOCK, blocked...) // The thread gets its signals back, even after a failure.
	return errors.Join(startErr, unblockErr)
}

func (l *Connection) start(cmd *exec.Cmd) error {
	input, in, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	out, output, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	said, complaints, err := os.Pipe()
	if err != nil {
		return err
	}
	defer complaints.Close()
	l.in, l.out, cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, input, output, complaints
	cmd.Args, cmd.SysProcAttr.Pdeathsig = append(cmd.Args, "sh", "-l"), syscall.SIGKILL
	if err := startShielded(cmd); err != nil {
		return err
	}
	l.process = cmd.Process
	go func() {
		_ = cmd.Wait()
		_ = said.SetDeadline(time.Now().Add(50 * time.Millisecond)) // It may have left a daemon that has this pipe.
	}()
	go func() {
		defer close(l.ended)
		defer said.Close()
		lines := bufio.NewScanner(said)
		for count := 0; count < maxLines && lines.Scan(); count++ {
			l.say(lines.Text())
		}
		_, _ = io.Copy(io.Discard, said)
	}()
	return nil
}

func (l *Connection) say(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if line = strings.TrimSpace(line); line != "" && l.holding {
		l.held = append(l.held, line)
	} else if line != "" {
		l.ui.Say(l.Name + " says: " + text.Clip(line))
	}
}

func (l *Connection) hold() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holding = true
}

func (l *Connection) install(self string) error {
	program, err := os.Open(self)
	if err != nil {
		return err
	}
	defer program.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, program)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(l.in, bootstrap, hash.Sum(nil)[:8], size) // The answer says if it is gone.
	answer, _ := l.answer()
	if system, asked := strings.CutPrefix(answer, wants); asked {
		if own := "Linux " + cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH], runtime.GOARCH); system != own {
			return fmt.Errorf("%s is %s, and this boxenv runs only on %s", l.Name, system, own)
		}
		l.ui.Say("putting boxenv on " + l.Name)
		_, _ = io.Copy(l.in, io.NewSectionReader(program, 0, size))
		answer, _ = l.answer()
	}
	if answer != started {
		return l.broken()
	}
	return nil
}

func (l *Connection) answer() (string, error) {
	for range maxLines {
		line, err := link.ReadLine(l.out, 4096)
		if answer, found := strings.CutPrefix(line, mark); found || err != nil {
			return text.Clip(answer), err
		}
	}
	return "", io.ErrNoProgress
}

func (l *Connection) broken() error {
	l.Close()
	return ui.WithHint(errors.New("cannot start boxenv on "+l.Name),
		"check that `"+l.Connect[0]+" … sh -l` of machines."+l.Name+".connect gives a shell there, with its input and no terminal")
}

// Close waits a little for the far side to end by itself, and shows what that has said meanwhile.
func (l *Connection) Close() {
	_, _ = l.in.Close(), l.out.Close()
	select {
	case <-l.ended:
	case <-time.After(3 * time.Second):
	}
	_ = l.process.Kill()
	l.mu.Lock()
	held := l.held
	l.holding, l.held = false, nil
	l.mu.Unlock()
	for _, line := range held {
		l.say(line)
	}
}
