package broker

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/message"
)

// This file is how a command of the user's finds a run and speaks to it. In each function, dir is the result of In.

var (
	// ErrGone reports a run that has ended.
	ErrGone = errors.New("the run has ended")
	// ErrSilent reports a run that gives no reply in time.
	ErrSilent = errors.New("it does not answer; it may be suspended")
)

// Running returns the IDs of the runs under way, oldest first. It removes the sockets of runs that were killed.
func Running(dir string) []string {
	// A project that has had no run has no such folder.
	entries, _ := os.ReadDir(dir)

	var ids []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), hiddenPrefix) {
			removeIfAbandoned(dir, entry)
			continue
		}

		conn, err := dial(dir, entry.Name())
		if err == nil {
			conn.Close()
		}
		if !errors.Is(err, ErrGone) {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

// removeIfAbandoned removes a socket whose run was killed before it could give it its real name.
func removeIfAbandoned(dir string, entry os.DirEntry) {
	info, err := entry.Info()
	if err == nil && time.Since(info.ModTime()) > Timeout {
		// If this fails, the next listing tries again.
		_ = os.Remove(filepath.Join(dir, entry.Name()))
	}
}

// Listed returns the IDs of the runs that have a socket. Unlike Running it connects to none, so some may be dead.
func Listed(dir string) []string {
	entries, _ := os.ReadDir(dir)

	var ids []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), hiddenPrefix) {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

// Owner returns the process ID of a run's boxenv, which may be suspended, or 0 if that cannot be told.
func Owner(dir, id string) int {
	conn, err := dial(dir, id)
	if err != nil {
		return 0
	}
	defer conn.Close()
	return ownerOf(conn)
}

// Send has a run carry out a request.
func Send(dir, id string, request Request, timeout time.Duration) (Reply, error) {
	conn, err := dial(dir, id)
	if err != nil {
		return Reply{}, err
	}
	defer conn.Close()
	return exchange(conn, request, timeout)
}

// Ask returns how a run is. It does not wait for one that is suspended.
func Ask(dir, id string, timeout time.Duration) (Reply, error) {
	conn, err := dial(dir, id)
	if err != nil {
		return Reply{}, err
	}
	defer conn.Close()

	if isSuspended(ownerOf(conn)) {
		return Reply{}, ErrSilent
	}
	return exchange(conn, Request{}, timeout)
}

// Post leaves a request with a run, and does not wait for the reply, since the run may be suspended. It returns a
// pidfd of the run's boxenv.
func Post(dir, id string, request Request) (*os.File, error) {
	conn, err := dial(dir, id)
	if err != nil {
		return nil, err
	}
	defer conn.Close()

	owner, err := unix.PidfdOpen(ownerOf(conn), 0)
	if err != nil {
		return nil, fmt.Errorf("its process cannot be reached from here: %w", err)
	}
	if err := message.Send(conn, request); err != nil {
		unix.Close(owner)
		return nil, ErrGone
	}
	return os.NewFile(uintptr(owner), "pidfd"), nil
}

// Visit returns a connection to the first process of a run's box, on which to begin a guest.Visit.
func Visit(dir, id string) (*net.UnixConn, error) {
	conn, err := dial(dir, id)
	if err != nil {
		return nil, err
	}
	if err := askForShell(conn); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func askForShell(conn *net.UnixConn) error {
	reply, err := exchange(conn, Request{Shell: true}, Timeout)
	if err != nil {
		return err
	}
	if !reply.Admitted {
		// A run that was started before an upgrade may not know this request, and then ignores it.
		return errors.New(cmp.Or(reply.Problem, "an older boxenv has started it"))
	}
	// The shell may stay open for any time.
	return conn.SetDeadline(time.Time{})
}

// dial connects to a run. If the run was killed, it removes the socket that was left behind.
func dial(dir, id string) (*net.UnixConn, error) {
	conn, err := connect(dir, id)
	if errors.Is(err, syscall.ECONNREFUSED) {
		// If this fails, the next command tries again.
		_ = os.Remove(filepath.Join(dir, id))
		return nil, ErrGone
	}
	if errors.Is(err, syscall.ENOENT) {
		return nil, ErrGone
	}
	return conn, err
}

func connect(dir, id string) (*net.UnixConn, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return net.DialUnix("unix", nil, addressIn(folder, id))
}

// exchange sends a request and returns its reply. The error is ErrSilent or ErrGone.
func exchange(conn *net.UnixConn, request Request, timeout time.Duration) (Reply, error) {
	if err := conn.SetDeadline(time.Now().Add(timeout)); err != nil {
		return Reply{}, ErrGone
	}
	if err := message.Send(conn, request); err != nil {
		return Reply{}, silentOrGone(err)
	}

	var reply Reply
	if _, err := message.Receive(conn, controlLimit, &reply); err != nil {
		return Reply{}, silentOrGone(err)
	}
	return reply, nil
}

func silentOrGone(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return ErrSilent
	}
	return ErrGone
}

// ownerOf returns the ID of the process at the other end of a connection, or 0 if that cannot be told.
func ownerOf(conn *net.UnixConn) int {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0
	}

	pid := 0
	_ = raw.Control(func(fd uintptr) {
		if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			pid = int(peer.Pid)
		}
	})
	return pid
}

// isSuspended reports whether a process is known to be stopped.
func isSuspended(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))

	// The state follows the name, which is in parentheses and may contain anything.
	afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
	return bytes.HasPrefix(afterName, []byte(" T"))
}
