package broker

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"boxenv/internal/base/message"
	"boxenv/internal/network/relay"
)

// Each run listens on a socket in its project's state folder, which no box can see. A command of the user's connects
// to it, sends one Request and gets one Reply, in the format of package message. This file is the run's side, and
// client.go is the command's.

// Timeout is how long a run may take to reply.
const Timeout = 3 * time.Second

// controlLimit bounds a Request and a Reply.
var controlLimit = message.Limit{Bytes: 1 << 20}

// Request changes a run. The zero value only asks how the run is.
type Request struct {
	// Allow and Deny list hosts to add to the network's rules.
	Allow, Deny []string
	// Stop ends the run.
	Stop bool
	// By names the command that stops the run.
	By string
	// Answer is the user's answer to a question, if its ID is set.
	Answer Answer
	// Shell asks to pass this connection to the box's first process, for a guest.Visit after the reply.
	Shell bool

	conn *net.UnixConn
}

// Reply is the state of a run.
type Reply struct {
	// PID is that of the box's first process.
	PID int
	// Problem says why the request was not carried out.
	Problem string
	// Filtered says that the network has rules which a Request can change.
	Filtered bool
	// Open says that the box has the host's network.
	Open bool
	// Admitted says that the box's first process now has the connection.
	Admitted bool
	// Questions lists the box's requests that wait for the user.
	Questions []Question
}

// In returns the folder of the runs' sockets, given a project's state folder.
func In(state string) string {
	return filepath.Join(state, "live")
}

// addressIn returns the address of the socket with a name in an open folder. It goes by the folder's descriptor,
// because the socket's own path may be too long for the kernel.
func addressIn(folder *os.File, name string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(name))}
}

// Listen answers requests for the run with an ID, until stop is called. A request may end the run, so stop waits
// until each request that is being answered has its reply.
func Listen(dir, id string, answer func(Request) Reply) (stop func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// Listing the runs clears the sockets of those that were killed.
	Running(dir)

	listener, err := listenAs(dir, id)
	if err != nil {
		return nil, err
	}

	s := &controlServer{answer: answer}
	go relay.NewServer().Serve(listener, s.serve)

	return func() {
		s.replying.Lock()
		defer s.replying.Unlock()
		// A socket that stays behind is cleared by the next command that finds nobody listening on it.
		_ = os.Remove(filepath.Join(dir, id))
		listener.Close()
	}, nil
}

// listenAs makes a run's socket under a hidden name, and gives it its real one only once it listens. Before that it
// would refuse connections, and a command would clear it as that of a dead run.
func listenAs(dir, id string) (*net.UnixListener, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()

	hidden := addressIn(folder, hiddenPrefix+id)
	listener, err := net.ListenUnix("unix", hidden)
	if err != nil {
		return nil, err
	}
	// The address means nothing once the folder is closed.
	listener.SetUnlinkOnClose(false)

	if err := os.Rename(hidden.Name, filepath.Join(dir, id)); err != nil {
		closeErr := listener.Close()
		return nil, errors.Join(err, closeErr)
	}
	return listener, nil
}

// hiddenPrefix starts the name of a socket that does not listen yet.
const hiddenPrefix = "."

// controlServer answers the requests on a run's socket.
type controlServer struct {
	answer func(Request) Reply
	// replying is read-locked while a request is being answered.
	replying sync.RWMutex
}

// serve answers one connection. It drops errors, because the command reports a missing reply.
func (s *controlServer) serve(conn net.Conn) {
	request := Request{conn: conn.(*net.UnixConn)}
	if err := conn.SetDeadline(time.Now().Add(Timeout)); err != nil {
		return
	}
	if _, err := message.Receive(request.conn, controlLimit, &request); err != nil {
		return
	}

	s.replying.RLock()
	defer s.replying.RUnlock()
	reply := s.answer(request)

	// The answer may have taken a checkpoint, and so have used up the first deadline.
	_ = conn.SetDeadline(time.Now().Add(Timeout))
	_ = message.Send(request.conn, reply)
}
