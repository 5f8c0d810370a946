package inner

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/internal/guest"
	"boxenv/internal/network/redirect"
	"boxenv/internal/plan/innerbox"
)

// Argument makes boxenv the first process of an inner box.
const Argument = "__program"

func init() {
	if len(os.Args) <= 5 || os.Args[1] != Argument || os.Getpid() != 1 {
		return
	}
	status := guest.StatusRefused
	r, err := Load()
	if err == nil {
		status, err = r.first(os.Args[2], r.Programs[os.Args[3]], os.Args[4], os.Args[5:])
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "boxenv: cannot run %s: %v\n", os.Args[3], err)
	}
	os.Exit(status)
}

// first is the first process of an inner box. It has capabilities there, which the program will not have.
func (r Rules) first(controlFD string, p *innerbox.Program, path string, args []string) (int, error) {
	runtime.LockOSThread()
	catching, wired := guest.CatchMeanwhile(), make(chan wiring, 1)
	go func() { wired <- wire(p.Ports) }()
	control, _ := strconv.Atoi(controlFD)
	unix.CloseOnExec(control)
	dir, err := unix.Getwd()
	if err != nil {
		return guest.StatusRefused, err
	}
	host, err := callHost(p.Name) // The mounts will cover its socket.
	if err != nil {
		return guest.StatusRefused, fmt.Errorf("cannot reach this box's boxenv: %w", err)
	}
	defer host.Close()
	if err := r.mount(p); err != nil {
		return guest.StatusRefused, fmt.Errorf("cannot make its inner box: %w", err)
	}
	if err := handOver(host, <-wired); err != nil {
		return guest.StatusRefused, fmt.Errorf("cannot give its inner box a network: %w", err)
	}
	before := namesIn(r.Home)
	path, args = r.Behind(path, args)
	report := guest.Supervise(guest.Job{Program: path, Args: args, Env: os.Environ(), Dir: dir}, os.NewFile(uintptr(control), "control"), <-catching)
	if lost := slices.DeleteFunc(namesIn(r.Home), func(name string) bool { return slices.Contains(before, name) }); len(lost) > 0 {
		fmt.Fprintf(os.Stderr, "boxenv: what %s has made at the top of the home ends with its inner box: %q\n", p.Name, lost[:min(len(lost), 5)])
	}
	if report.Problem != "" {
		return report.Status, report
	}
	return report.Status, nil
}

func namesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func callHost(program string) (*os.File, error) {
	host, err := socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		err = unix.Connect(int(host.Fd()), &unix.SockaddrUnix{Name: guest.HostSocket})
	}
	if err == nil {
		err = json.NewEncoder(host).Encode(struct {
			Kind    string
			Subject []byte
		}{CallKind, []byte(program)})
	}
	return host, err
}

func socket(domain, kind, protocol int) (*os.File, error) {
	fd, err := unix.Socket(domain, kind|unix.SOCK_CLOEXEC, protocol)
	return os.NewFile(uintptr(fd), "socket"), err
}

// wiring is the sockets on which the host is to answer here.
type wiring struct {
	fds []int
	err error
}

func (w *wiring) listen(domain, kind int, at unix.Sockaddr) error {
	fd, err := unix.Socket(domain, kind|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		err = unix.Bind(fd, at)
	}
	if err == nil && kind == unix.SOCK_STREAM {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err == nil {
		w.fds = append(w.fds, fd)
	}
	return err
}

// wire sets up the network, for which it needs no mount.
func wire(ports []uint16) (w wiring) {
	loopback, network := [4]byte{127, 0, 0, 1}, redirect.Namespace(socket)
	if w.err = network.Raise(); w.err != nil {
		return w
	}
	ports = append(ports, redirect.ProxyPort)
	if network.Install() == nil { // Or it has only the proxy, as the box then has.
		ports = append(ports, redirect.DirectPort)
		w.err = w.listen(unix.AF_INET, unix.SOCK_DGRAM, &unix.SockaddrInet4{Addr: loopback, Port: redirect.DNSPort})
		if w.err != nil {
			return w
		}
	}
	for _, port := range ports {
		w.err = w.listen(unix.AF_INET, unix.SOCK_STREAM, &unix.SockaddrInet4{Addr: loopback, Port: int(port)})
		if w.err != nil {
			return w
		}
		// IPv6 may be off.
		_ = w.listen(unix.AF_INET6, unix.SOCK_STREAM, &unix.SockaddrInet6{Addr: [16]byte{15: 1}, Port: int(port)})
	}
	return w
}

// handOver adds the socket for calls, and gives them all to the host. That answers for as long as the call stays open.
func handOver(host *os.File, w wiring) error {
	if w.err != nil {
		return w.err
	}
	if err := w.listen(unix.AF_UNIX, unix.SOCK_STREAM, &unix.SockaddrUnix{Name: guest.HostSocket}); err != nil {
		return err
	}
	line, _ := bufio.NewReader(host).ReadString('\n')
	var reply struct{ Problem string }
	if json.NewDecoder(strings.NewReader(line)).Decode(&reply) != nil {
		reply.Problem = "this box's boxenv gave no answer"
	}
	if reply.Problem != "" {
		return errors.New(reply.Problem)
	}
	err := guest.SendFiles(int(host.Fd()), w.fds...)
	for _, fd := range w.fds {
		unix.Close(fd)
	}
	return err
}
