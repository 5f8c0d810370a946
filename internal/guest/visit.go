package guest

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/message"
)

// Visit is a shell that the user opens in a running box. It has the variables of the box's command.
//
// The visitor is another boxenv on the host. It connects to the run, which passes that connection to the guest. The
// guest makes the shell's terminal or pipes and passes their other ends out, so the box never has a descriptor of the
// visitor's. The visitor sends a visitMessage, and gets one reportMessage when the shell starts and one when it ends.
type Visit struct {
	Shell string
	// Dir is the folder to start in. If it is empty or not in the box, the shell starts in the command's.
	Dir string
	// Term is the value of TERM. If it is empty, the shell gets pipes in the place of a terminal.
	Term string
	// Size is the size of the terminal, of which only the rows and columns count.
	Size unix.Winsize
}

// visitMessage is a Visit as it travels. Its texts are bytes, since they need not be UTF-8.
type visitMessage struct {
	Shell, Dir, Term []byte
	Rows, Columns    uint16
}

func (m visitMessage) visit() Visit {
	return Visit{
		Shell: string(m.Shell),
		Dir:   string(m.Dir),
		Term:  string(m.Term),
		Size:  unix.Winsize{Row: m.Rows, Col: m.Columns},
	}
}

// Begin starts the shell. It returns the shell's terminal, or else the pipes of its input, output and errors.
// If the shell cannot start, the error is a Report.
func (v Visit) Begin(socket syscall.Conn) ([]*os.File, error) {
	request := visitMessage{
		Shell:   []byte(v.Shell),
		Dir:     []byte(v.Dir),
		Term:    []byte(v.Term),
		Rows:    v.Size.Row,
		Columns: v.Size.Col,
	}
	if err := message.Send(socket, request); err != nil {
		return nil, err
	}

	var reply reportMessage
	streams, err := message.Receive(socket, fromGuest, &reply)
	if err != nil {
		return nil, err
	}
	if reply.Status != 0 {
		message.CloseAll(streams)
		return nil, reply.report()
	}
	return streams, nil
}

// Await returns the shell's exit status. An error means that the box has ended.
func (Visit) Await(socket syscall.Conn) (int, error) {
	var reply reportMessage
	if _, err := message.Receive(socket, fromGuest, &reply); err != nil {
		return 0, err
	}
	return reply.Status, nil
}
