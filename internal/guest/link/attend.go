package link

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"boxenv/internal/guest"
)

// This file is the local end while the command runs.

const oldGVisorWarning = "boxenv: this runsc is from before 2023: under it `ls FILE`, `stat`, Ctrl-C and some " +
	"network clients fail; install a later one"

// maxRemoteEvent is the greatest size of an event from the remote end, in bytes.
const maxRemoteEvent = 16 << 10

// attendant stands in for the command in the box here.
type attendant struct {
	events  *events
	tunnels *tunnels
	screen  screen
	// signals has those that are to be passed to the remote end.
	signals chan os.Signal
	// copying counts the command's outputs that have not ended.
	copying sync.WaitGroup
	// underGVisor says that the remote end may report an old gVisor.
	underGVisor bool
}

// attend has the remote end run a command, lends it the user's terminal or standard streams, and returns its status.
func (l LocalEnd) attend(session *yamux.Session, command []string) (int, error) {
	j, err := l.describeJob(command)
	if err != nil {
		return 0, err
	}
	eventStream, err := openStream(session, forEvents)
	if err != nil {
		return 0, err
	}
	streams, err := openCommandStreams(session)
	if err != nil {
		return 0, err
	}

	a := &attendant{
		events:      newEvents(eventStream, maxRemoteEvent),
		tunnels:     &tunnels{session: session, callSocket: guest.HostSocket, separateNetworks: l.Trees != nil},
		signals:     make(chan os.Signal, guest.SignalBacklog),
		underGVisor: l.Carrier != nil,
	}
	go a.tunnels.serve(nil)

	guest.Catch(a.signals)
	defer signal.Stop(a.signals)
	a.screen = lendScreen(j)
	defer a.screen.restore()
	signal.Notify(a.signals, unix.SIGWINCH)

	a.events.send(event{Job: j, Ports: a.tunnels.announceServers(a.events)})

	go a.passSignals()
	go copyInput(streams.input)
	a.copying.Go(func() { a.copyOutput(os.Stdout, streams.output) })
	a.copying.Go(func() { a.copyOutput(os.Stderr, streams.errors) })

	// A write to a closed pipe is to fail, and not to end this process.
	signal.Ignore(unix.SIGPIPE)
	return a.followEvents()
}

// describeJob returns the command with this process's variables and working folder, which the box has given it.
func (l LocalEnd) describeJob(command []string) (*job, error) {
	memory := map[string][]byte{}
	for _, path := range l.Memory {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		memory[path] = data
	}

	dir, err := unix.Getwd()
	if err != nil {
		return nil, err
	}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(l.Drop, name)
	})
	return &job{Job: guest.Job{Program: l.Program, Args: command, Env: env, Dir: dir}, Memory: memory}, nil
}

func openCommandStreams(session *yamux.Session) (commandStreams, error) {
	input, err := openStream(session, forInput)
	if err != nil {
		return commandStreams{}, err
	}
	output, err := openStream(session, forOutput)
	if err != nil {
		return commandStreams{}, err
	}
	errorOutput, err := openStream(session, forErrors)
	if err != nil {
		return commandStreams{}, err
	}
	return commandStreams{input: input, output: output, errors: errorOutput}, nil
}

// passSignals sends the remote end each signal, and for SIGWINCH the terminal's new size.
func (a *attendant) passSignals() {
	for sig := range a.signals {
		if sig != unix.SIGWINCH {
			a.events.send(event{Signal: sig.(unix.Signal)})
			continue
		}
		if size, err := unix.IoctlGetWinsize(unix.Stdin, unix.TIOCGWINSZ); err == nil {
			a.events.send(event{Size: size})
		}
	}
}

// copyInput ends the command's input when the user's ends, or cannot be read.
func copyInput(to net.Conn) {
	_, _ = io.Copy(to, os.Stdin)
	to.Close()
}

func (a *attendant) copyOutput(to *os.File, from net.Conn) {
	if _, err := io.Copy(to, from); err != nil {
		// The command is treated as if it had met the closed pipe itself.
		a.events.send(event{Signal: unix.SIGPIPE})
		_, _ = io.Copy(io.Discard, from)
	}
}

// followEvents acts on what the remote end says, until that is the command's exit.
func (a *attendant) followEvents() (int, error) {
	for {
		e, err := a.events.receive()
		if err != nil {
			a.screen.reset()
			return 0, err
		}

		switch {
		case e.Exit != nil:
			return a.finish(*e.Exit), nil
		case e.OldGVisor && a.underGVisor:
			fmt.Fprint(os.Stderr, oldGVisorWarning, a.screen.newline())
		case e.Ports != nil:
			a.tunnels.forwardServers(e.Ports)
		case e.Signal != 0:
			a.screen.suspend()
			// The user has continued the job, perhaps in a window of another size.
			a.signals <- unix.SIGCONT
			a.signals <- unix.SIGWINCH
		}
	}
}

// finish shows the rest of the command's output, and returns the status to exit with.
func (a *attendant) finish(report guest.Report) int {
	a.copying.Wait()
	a.screen.restore()
	if report.Problem != "" {
		say(report.Problem)
	}
	// The remote end may have sent any number, and an exit status is one byte.
	return report.Status & 0xff
}
