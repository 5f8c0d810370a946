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
)

// first is the first process of an inner box. It has capabilities there, which the program will not have.
func (r Rules) first(controlFD string, p *Program, path string, args []string) (int, error) {
	runtime.LockOSThread()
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
	if err := handOver(host, p.Ports); err != nil {
		return guest.StatusRefused, fmt.Errorf("cannot give its inner box a network: %w", err)
	}
	before := namesIn(r.Home)
	path, args = r.behind(path, args)
	report := guest.Supervise(guest.Job{Program: path, Args: args, Env: os.Environ(), Dir: dir}, os.NewFile(uintptr(control), "control"))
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

// handOver makes the sockets on which the host is to answer here. It does so for as long as the call stays open.
func handOver(host *os.File, ports []uint16) error {
	var fds []int
	listen := func(domain, kind int, at unix.Sockaddr) error {
		fd, err := unix.Socket(domain, kind|unix.SOCK_CLOEXEC, 0)
		if err == nil {
			err = unix.Bind(fd, at)
		}
		if err == nil && kind == unix.SOCK_STREAM {
			err = unix.Listen(fd, unix.SOMAXCONN)
		}
		if err == nil {
			fds = append(fds, fd)
		}
		return err
	}
	loopback := [4]byte{127, 0, 0, 1}
	network := redirect.Namespace(socket)
	err := errors.Join(network.Raise(), listen(unix.AF_UNIX, unix.SOCK_STREAM, &unix.SockaddrUnix{Name: guest.HostSocket}))
	if ports = append(ports, redirect.ProxyPort); network.Install() == nil { // Or it has only the proxy, as the box then has.
		ports = append(ports, redirect.DirectPort)
		err = errors.Join(err, listen(unix.AF_INET, unix.SOCK_DGRAM, &unix.SockaddrInet4{Addr: loopback, Port: redirect.DNSPort}))
	}
	for _, port := range ports {
		err = errors.Join(err, listen(unix.AF_INET, unix.SOCK_STREAM, &unix.SockaddrInet4{Addr: loopback, Port: int(port)}))
		_ = listen(unix.AF_INET6, unix.SOCK_STREAM, &unix.SockaddrInet6{Addr: [16]byte{15: 1}, Port: int(port)}) // IPv6 may be off.
	}
	line, _ := bufio.NewReader(host).ReadString('\n')
	var reply struct{ Problem string }
	if json.NewDecoder(strings.NewReader(line)).Decode(&reply) != nil {
		reply.Problem = "this box's boxenv gave no answer"
	}
	if reply.Problem != "" {
		return errors.New(reply.Problem)
	}
	err = errors.Join(err, guest.SendFiles(int(host.Fd()), fds...))
	for _, fd := range fds {
		unix.Close(fd)
	}
	return err
}
