package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// helpers are small programs on the scripts' PATH, on the host and in boxes.
var helpers = map[string]func(){
	"listen": listen, "dial": dial, "try-syscalls": trySyscalls, "count-signals": countSignals, "survivors": survivors,
	"flood": flood, "drain": drain, "race": race, "cost": cost, "without-nftables": withoutNftables, "knock": knock,
	"lossy-line": lossyLine, "mock-provider": mockProvider, "secret": secret,
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// listen NETWORK ADDRESS FILE accepts connections until it is interrupted, and writes its address to FILE.
func listen() {
	listener, err := net.Listen(os.Args[1], os.Args[2])
	check(err)
	check(os.WriteFile(os.Args[3], []byte(listener.Addr().String()), 0o644))
	for {
		conn, err := listener.Accept()
		check(err)
		conn.Close()
	}
}

// withoutNftables COMMAND... runs that as on a kernel that lacks netfilter's netlink.
func withoutNftables() {
	runtime.LockOSThread()
	unless := func(value uint32, skip uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: value, Jf: skip}
	}
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_ABS, K: offset}
	}
	filter := []unix.SockFilter{
		load(0), unless(unix.SYS_SOCKET, 5), load(16), unless(unix.AF_NETLINK, 3), load(32),
		unless(unix.NETLINK_NETFILTER, 1),
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPROTONOSUPPORT)},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	check(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}))); errno != 0 {
		check(errno)
	}
	check(unix.Exec(must(exec.LookPath(os.Args[1])), os.Args[1:], os.Environ()))
}

// dial NETWORK ADDRESS connects to a listener of the test's. dial get URL fetches from one, and dial TYPE NAME looks a
// name up.
func dial() {
	switch os.Args[1] {
	case "get":
		response, err := http.Get(os.Args[2])
		check(err)
		defer response.Body.Close()
		must(io.Copy(os.Stdout, response.Body))
		return
	case "srv":
		_, found, err := net.LookupSRV("", "", os.Args[2])
		check(err)
		fmt.Println(*found[0], must(net.LookupTXT(os.Args[2])))
		return
	}
	_, err := net.Dial(os.Args[1], os.Args[2])
	check(err)
	fmt.Println("connected")
}

// trySyscalls makes calls with arguments that the kernel rejects, so none has
// any effect, and prints how each failed. Only a filter answers all with EPERM.
func trySyscalls() {
	var char byte
	const closed = 999
	for _, call := range []struct {
		name         string
		number, a, b uintptr
	}{
		{"keyctl", unix.SYS_KEYCTL, 9999, 0},
		{"add_key", unix.SYS_ADD_KEY, 0, 0},
		{"bpf", unix.SYS_BPF, 9999, 0},
		{"TIOCSTI", unix.SYS_IOCTL, closed, unix.TIOCSTI},
		{"TIOCSTI-high", unix.SYS_IOCTL, closed, 1<<32 | unix.TIOCSTI},
		{"TIOCLINUX", unix.SYS_IOCTL, closed, unix.TIOCLINUX},
		{"vsock", unix.SYS_SOCKET, unix.AF_VSOCK, 1 << 30},
		{"io_uring", unix.SYS_IO_URING_SETUP, 0, 0},
		{"TCGETS", unix.SYS_IOCTL, closed, unix.TCGETS},
	} {
		_, _, errno := unix.Syscall(call.number, call.a, call.b, uintptr(unsafe.Pointer(&char)))
		fmt.Println(call.name, unix.ErrnoName(errno))
	}
}

// countSignals prints each signal that arrives, until SIGUSR2 does.
func countSignals() {
	caught := make(chan os.Signal, 16)
	signal.Notify(caught, unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2)
	fmt.Println("counting")
	var names []string
	for sig := range caught {
		if sig == unix.SIGUSR2 {
			fmt.Println("got", names)
			return
		}
		names = append(names, unix.SignalName(sig.(syscall.Signal)))
		fmt.Println("signal", len(names))
	}
}

// survivors DIR lists the other processes that work in DIR or have it on their
// command line. It gives them ten seconds to end first.
func survivors() {
	var found []string
	for range 200 {
		found = nil
		entries, err := os.ReadDir("/proc")
		check(err)
		for _, entry := range entries {
			dir, _ := os.Readlink("/proc/" + entry.Name() + "/cwd")
			line, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
			if strings.Contains(dir+string(line), os.Args[1]) && !strings.Contains(string(line), "/survivors\x00") {
				found = append(found, fmt.Sprintf("%s %q", entry.Name(), line))
			}
		}
		if len(found) == 0 {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
	check(fmt.Errorf("still running:\n%s", strings.Join(found, "\n")))
}
