package ports

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// maxDescriptors bounds the descriptors that one search reads. Past it, a connection has no program's name.
	maxDescriptors = 4096
	// maxRecent is how many owners are remembered.
	maxRecent = 3
	// maxCommandLine is how much of a command line is read, and maxProgramName the longest name that is taken from it.
	maxCommandLine = 512
	maxProgramName = 32
)

// Owners names the program in a box that has a socket. A box can forge that name, so it is only ever shown.
type Owners struct {
	Box Namespace
	// Proc is the box's /proc, as the host reaches it.
	Proc string

	mu sync.Mutex
	// diag finds the box's sockets. It is nil until it is first needed.
	diag *os.File
	// recent lists the processes that were last found, which are likely to own the next socket too.
	recent []int
}

// Close frees the socket through which it asks the kernel.
func (o *Owners) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.diag.Close()
}

// Of returns the name of the program that has connected from client to server, or "" if it finds none.
func (o *Owners) Of(client, server net.Addr) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.diag == nil {
		diag, err := o.Box.diagSocket()
		if err != nil {
			return ""
		}
		o.diag = diag
	}
	inode := findInode(o.diag, client, server)
	if inode == 0 {
		return ""
	}
	pid, found := o.findProcess(inode)
	if !found {
		return ""
	}
	return o.programOf(pid)
}

// findProcess returns the process that has a socket open.
func (o *Owners) findProcess(inode uint32) (pid int, found bool) {
	search := socketSearch{proc: o.Proc, link: fmt.Sprintf("socket:[%d]", inode)}
	for _, pid := range o.recent {
		if search.isOpenIn(pid) {
			return pid, true
		}
	}

	proc, err := os.Open(o.Proc)
	if err != nil {
		return 0, false
	}
	defer proc.Close()
	for _, pid := range numbersIn(proc) {
		// The box's process 1 is boxenv itself, and not a program of the user's.
		if pid > 1 && search.isOpenIn(pid) {
			o.recent = slices.Insert(o.recent, 0, pid)
			o.recent = o.recent[:min(len(o.recent), maxRecent)]
			return pid, true
		}
	}
	return 0, false
}

// socketSearch is one search for the process that has a socket.
type socketSearch struct {
	proc string
	// link is what the socket's descriptor reads as in /proc.
	link string
	// descriptorsRead counts towards maxDescriptors.
	descriptorsRead int
}

func (s *socketSearch) isOpenIn(pid int) bool {
	if s.descriptorsRead >= maxDescriptors {
		return false
	}
	dir, err := os.Open(fmt.Sprintf("%s/%d/fd", s.proc, pid))
	if err != nil {
		return false
	}
	defer dir.Close()
	for _, fd := range numbersIn(dir) {
		s.descriptorsRead++
		var target [32]byte
		size, err := unix.Readlinkat(int(dir.Fd()), strconv.Itoa(fd), target[:])
		if err == nil && string(target[:size]) == s.link {
			return true
		}
	}
	return false
}

// numbersIn returns the numbered entries of a folder of /proc. The highest comes first, since it is likely to be the
// newest.
func numbersIn(dir *os.File) []int {
	// If the process ends meanwhile, the entries that were read are still worth trying.
	names, _ := dir.Readdirnames(maxDescriptors)
	var numbers []int
	for _, name := range slices.Backward(names) {
		if number, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func (o *Owners) programOf(pid int) string {
	file, err := os.Open(fmt.Sprintf("%s/%d/cmdline", o.Proc, pid))
	if err != nil {
		return ""
	}
	defer file.Close()
	command, err := io.ReadAll(io.LimitReader(file, maxCommandLine))
	if err != nil {
		return ""
	}
	return programIn(string(command))
}

// programIn takes only the first word of a command line, since any other may be a secret.
func programIn(command string) string {
	first, _, _ := strings.Cut(command, "\x00")
	if !strings.HasPrefix(first, "/") {
		// A program may have made its whole command line its name.
		first, _, _ = strings.Cut(first, " ")
	}
	if first == "" {
		return ""
	}
	name := filepath.Base(first)
	isPlain := strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789+-._") == ""
	if len(name) > maxProgramName || !isPlain {
		return ""
	}
	return name
}
