package ports

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// maxLooks bounds the descriptors that one search reads. Past it, a connection has no name.
const maxLooks = 4096

// Owners names the program in a box that has a socket. A box can forge that name.
type Owners struct {
	Box  Namespace
	Proc string // the box's /proc, as the host reaches it

	mu     sync.Mutex
	diag   *os.File
	recent []int // the processes that were last found, which come first
}

// Close frees what it holds.
func (o *Owners) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.diag.Close()
}

// Of returns "" if it finds none.
func (o *Owners) Of(client, server net.Addr) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	inode := o.inode(client, server)
	if inode == 0 {
		return ""
	}
	link, looks := fmt.Sprintf("socket:[%d]", inode), 0
	has := func(pid int) bool {
		return looks < maxLooks && anyNumber(fmt.Sprint(o.Proc, "/", pid, "/fd"), func(dir, fd int) bool {
			looks++
			var target [32]byte
			n, _ := unix.Readlinkat(dir, strconv.Itoa(fd), target[:])
			return string(target[:max(n, 0)]) == link
		})
	}
	owner := 0
	if at := slices.IndexFunc(o.recent, has); at >= 0 {
		owner = o.recent[at]
	} else if anyNumber(o.Proc, func(_, pid int) bool { owner = pid; return pid > 1 && has(pid) }) {
		o.recent = slices.Insert(o.recent[:min(len(o.recent), 2)], 0, owner)
	} else {
		return ""
	}
	file, err := os.Open(fmt.Sprint(o.Proc, "/", owner, "/cmdline"))
	if err != nil {
		return ""
	}
	defer file.Close()
	command, _ := io.ReadAll(io.LimitReader(file, 512))
	return programIn(string(command))
}

// programIn takes only the first word of a command line, since any other may be a secret.
func programIn(command string) string {
	first, _, _ := strings.Cut(command, "\x00")
	if !strings.HasPrefix(first, "/") { // A program may have made its whole command line its name.
		first, _, _ = strings.Cut(first, " ")
	}
	name := filepath.Base(first)
	if len(name) > 32 || first == "" || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789+-._") != "" {
		return ""
	}
	return name
}

// anyNumber tries the entries of a folder of /proc that are numbers, from the highest down.
func anyNumber(path string, try func(dir, number int) bool) bool {
	dir, err := os.Open(path)
	if err != nil {
		return false
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(maxLooks)
	for _, name := range slices.Backward(names) {
		if number, err := strconv.Atoi(name); err == nil && try(int(dir.Fd()), number) {
			return true
		}
	}
	return false
}

// inode asks the kernel for the socket between two addresses.
func (o *Owners) inode(client, server net.Addr) uint32 {
	request := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP}
	if client.Network() == "udp" { // For UDP, the kernel takes the two ends the other way round.
		request.Protocol, client, server = unix.IPPROTO_UDP, server, client
	}
	for i, end := range []net.Addr{client, server} {
		address, _ := netip.ParseAddrPort(end.String())
		binary.BigEndian.PutUint16(request.Socket[2*i:], address.Port())
		if copy(request.Socket[4+16*i:], address.Addr().AsSlice()); address.Addr().Is4() {
			request.Family = unix.AF_INET
		}
	}
	binary.NativeEndian.PutUint64(request.Socket[40:], ^uint64(0)) // any cookie
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if o.diag == nil {
		o.diag, _ = o.Box(unix.AF_NETLINK, unix.SOCK_DGRAM, unix.NETLINK_SOCK_DIAG) // Then writing fails.
	}
	const inodeAt = unix.NLMSG_HDRLEN + 68 // in struct inet_diag_msg
	var answer [512]byte
	if binary.Write(o.diag, binary.NativeEndian, request) != nil {
		return 0
	} else if n, _ := o.diag.Read(answer[:]); n < inodeAt+4 || binary.NativeEndian.Uint16(answer[4:]) != unix.SOCK_DIAG_BY_FAMILY {
		return 0
	}
	return binary.NativeEndian.Uint32(answer[inodeAt:])
}
