package child

import (
	"math"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// closing lets one CloseLast run at a time. Its child starts with a copy of every descriptor, and could otherwise be
// the last to have one that another call means its own child to close.
var closing sync.Mutex

// CloseLast calls release, which closes fds, without waiting for what the kernel then has to clear up. Whoever closes
// the last copy of a descriptor does that work, which for inotify or a mount namespace takes milliseconds or more.
// So a child keeps copies until release has returned, and then closes them in order. This saves about an eighth of a
// launch.
//
// If no child can be started, release is still called, and just takes longer.
func CloseLast(release func(), fds ...uintptr) {
	closing.Lock()
	defer closing.Unlock()

	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		release()
		return
	}
	ours := pair[0]
	theirs := pair[1]

	script := closingScript(uintptr(theirs), fds)
	pid, err := script.start(0)
	unix.Close(theirs)
	if err == nil {
		// The read returns when the child has dropped all other descriptors, or has failed.
		_, _ = unix.Read(ours, make([]byte, 1))
		go script.wait(pid) //nolint:errcheck // A child that fails has closed everything by exiting.
	}

	release()
	// This tells the child to go on.
	unix.Close(ours)
}

// closingScript returns the calls of CloseLast's child. socket is its end of the pair on which the two take turns.
func closingScript(socket uintptr, fds []uintptr) *Script {
	s := &Script{}

	// The child may outlive boxenv, so it must keep no lock, stream, terminal or folder of boxenv's.
	s.closeAllBut(append([]uintptr{socket}, fds...))
	s.Add(unix.SYS_SETSID, 0)
	s.Add(unix.SYS_CHDIR, s.Text("/"))

	oneByte := s.Bytes(make([]byte, 1))
	s.Add(unix.SYS_WRITE, socket, oneByte, 1)
	s.Add(unix.SYS_READ, socket, oneByte, 1)

	for _, fd := range fds {
		s.Add(unix.SYS_CLOSE, fd)
	}
	return s
}

// closeAllBut adds the calls that close each range of descriptors between those to keep.
func (s *Script) closeAllBut(keep []uintptr) {
	const pastTheLast = math.MaxUint32

	bounds := append(slices.Clone(keep), pastTheLast)
	slices.Sort(bounds)

	from := uintptr(0)
	for _, bound := range bounds {
		if from < bound {
			s.Add(unix.SYS_CLOSE_RANGE, from, bound-1)
		}
		from = bound + 1
	}
}
