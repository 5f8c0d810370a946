package link

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/store"
	"boxenv/internal/guest"
	"boxenv/internal/guest/treesync"
)

const (
	// maxLocalEvent is the greatest size of an event from the local end, in bytes. The first has the whole job.
	maxLocalEvent = 64 << 20
	// firstOwnFD is above every descriptor that the remote end inherits.
	firstOwnFD = 64
)

// RemoteEnd says where the remote end finds itself. It is on a command line, so it contains no secret.
type RemoteEnd struct {
	// Greeting is written to the stream before the link begins.
	Greeting string

	// Trees are the copied folders on another machine. They are nil under gVisor, and the remaining fields unused.
	Trees treesync.Trees
	// Journal is a folder for the records that outlast a run.
	Journal string
	// Token names this run's work.
	Token string
	// Fetch runs no command, and only sends back the work that has that token.
	Fetch bool
	// DNS is a descriptor on which the command's lookups arrive. If it is not 0, direct connections arrive too.
	DNS int
	// Unboxed says that the machine is the only wall, so that its other users share the loopback.
	Unboxed bool
	// Rename lists pairs of a path on the local side and the path that it has here.
	Rename []string
}

// Command returns the command line that starts the remote end. self is boxenv's path on that side.
func (r RemoteEnd) Command(self string) []string {
	return []string{self, remoteArgument, Encode(r)}
}

// WorkMark returns the file in a RemoteEnd's Journal that contains the token of work which has not gone back.
func WorkMark(journal string) string {
	return filepath.Join(journal, "work")
}

// remoteRun is the state of the remote end.
type remoteRun struct {
	RemoteEnd

	command command
	// rename replaces the paths that Rename lists.
	rename *strings.Replacer
	// opened yields the stream for each purpose, once the local end has opened it.
	opened  map[string]chan net.Conn
	tunnels *tunnels
}

// runRemoteEnd is the whole life of the remote end, whose standard input and output are the stream.
func runRemoteEnd(encoded string) error {
	var end RemoteEnd
	if err := Decode(encoded, &end); err != nil {
		return err
	}
	stream, err := takeStandardStreams()
	if err != nil {
		return err
	}
	if _, err := io.WriteString(stream, end.Greeting); err != nil {
		return err
	}
	session, err := remoteSession(stream)
	if err != nil {
		return err
	}

	r := &remoteRun{
		RemoteEnd: end,
		rename:    strings.NewReplacer(end.Rename...),
		opened:    map[string]chan net.Conn{},
		tunnels:   &tunnels{session: session, separateNetworks: end.Trees != nil, sharedLoopback: end.Unboxed},
	}
	for _, purpose := range []string{forFiles, forEvents, forInput, forOutput, forErrors} {
		r.opened[purpose] = make(chan net.Conn, 1)
	}
	go r.tunnels.serve(r.opened)

	done := make(chan error, 1)
	go func() { done <- r.work() }()
	select {
	case err = <-done:
	case <-session.CloseChan():
	case <-guest.Catch(make(chan os.Signal, 1)):
	}
	r.command.hangUp()

	// It is for the local end to report a connection that was cut.
	if session.IsClosed() || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

// takeStandardStreams returns copies of descriptors 0 and 1. It also marks the other descriptors that this process
// has inherited as close-on-exec, so that the command gets none of them.
func takeStandardStreams() (pipes, error) {
	from, err := unix.FcntlInt(uintptr(unix.Stdin), unix.F_DUPFD_CLOEXEC, firstOwnFD)
	if err != nil {
		return pipes{}, err
	}
	to, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, firstOwnFD)
	if err != nil {
		return pipes{}, err
	}
	for fd := unix.Stderr + 1; fd < firstOwnFD; fd++ {
		unix.CloseOnExec(fd)
	}

	// A write to a closed pipe is to fail, and not to end this process. The signal is caught and not ignored, since
	// the command would inherit it as ignored.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)

	input := io.NopCloser(os.NewFile(uintptr(from), "local end"))
	return pipes{input, os.NewFile(uintptr(to), "local end")}, nil
}

// work is the other side of LocalEnd.run.
func (r *remoteRun) work() error {
	if r.Trees == nil {
		err := r.runCommand()
		// The last events may still be on their way, so the local end is the one to hang up.
		<-r.tunnels.session.CloseChan()
		return err
	}

	wire := treesync.NewWire(<-r.opened[forFiles])
	trees := &treesync.Copy{Trees: r.Trees, Manifest: filepath.Join(r.Journal, "manifest")}
	if r.Unboxed {
		trees.Rename = r.rename
	}

	if !r.Fetch {
		if err := r.receiveTrees(trees, wire); err != nil {
			return err
		}
		if err := r.runCommand(); err != nil {
			return err
		}
	}
	return r.returnWork(trees, wire)
}

// receiveTrees takes the trees, and marks them as having this run's work before the command can do any.
func (r *remoteRun) receiveTrees(trees *treesync.Copy, wire *treesync.Wire) error {
	if err := trees.Receive(wire); err != nil {
		return err
	}
	if err := store.Write(WorkMark(r.Journal), []byte(r.Token), 0o600); err != nil {
		return err
	}
	return wire.EndTurn()
}

// returnWork sends the work back, and removes the mark only once the local end has said that it is on its disk.
func (r *remoteRun) returnWork(trees *treesync.Copy, wire *treesync.Wire) error {
	if err := trees.Return(wire); err != nil {
		return err
	}
	if err := wire.AwaitEmptyTurn(); err != nil {
		return err
	}
	if err := store.Remove(WorkMark(r.Journal)); err != nil {
		return err
	}
	return wire.EndTurn()
}

// runCommand returns once the command, and all that it has started, have ended.
func (r *remoteRun) runCommand() error {
	events := newEvents(<-r.opened[forEvents], maxLocalEvent)
	first, err := events.receive()
	if err != nil {
		return err
	}
	if first.Job == nil {
		return io.ErrUnexpectedEOF
	}
	if isOldGVisor() {
		events.send(event{OldGVisor: true})
	}

	proxyRename, err := r.tunnels.setUpRemoteSide(first.Ports, r.DNS)
	if err != nil {
		return err
	}
	r.tunnels.announceServers(events)

	j := first.Job
	j.Env = r.environment(j.Env, proxyRename)
	j.Dir = r.rename.Replace(j.Dir)
	// git may ignore the working folder, which then has not been copied. If this fails, the command says so.
	_ = os.MkdirAll(j.Dir, 0o755)

	for path, data := range j.Memory {
		if err := keepInMemory(r.rename.Replace(path), data); err != nil {
			return err
		}
	}

	streams := commandStreams{input: <-r.opened[forInput], output: <-r.opened[forOutput], errors: <-r.opened[forErrors]}
	return r.command.run(j, streams, events, r.tunnels)
}

// isOldGVisor reports whether the kernel is a gVisor from before 2023. Those refuse a flag that every Linux knows.
func isOldGVisor() bool {
	err := unix.Fstatat(unix.AT_FDCWD, "/", &unix.Stat_t{}, unix.AT_NO_AUTOMOUNT)
	return errors.Is(err, unix.EINVAL)
}

// environment returns the command's variables, given those that the local end has sent. On another machine, it adds
// the variables of this process that were not sent, such as PATH and HOME. proxyRename is a pair like those of Rename.
func (r *remoteRun) environment(sent, proxyRename []string) []string {
	rename := strings.NewReplacer(append(proxyRename, r.Rename...)...)

	var env []string
	isSent := map[string]bool{}
	for _, entry := range sent {
		name, value, _ := strings.Cut(entry, "=")
		isSent[name] = true
		if r.Unboxed {
			entry = name + "=" + rename.Replace(value)
		}
		env = append(env, entry)
	}
	if r.Trees == nil {
		return env
	}

	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if !isSent[name] {
			env = append(env, entry)
		}
	}
	return env
}

// keepInMemory makes path a link to a file that is only in memory, and that lasts as long as this process.
func keepInMemory(path string, data []byte) error {
	fd, err := unix.MemfdCreate("key", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	if _, err := unix.Write(fd, data); err != nil {
		return err
	}

	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := store.Remove(path); err != nil {
		return err
	}
	return os.Symlink(fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd), path)
}
