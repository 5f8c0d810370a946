package standin

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"boxenv/internal/guest"
	"boxenv/internal/guest/inner"
	"boxenv/internal/plan/innerbox"
)

// runInInnerBox starts the first process of an inner box in new namespaces, and returns its exit status. This process
// stays outside them, and passes signals in.
func runInInnerBox(rules innerbox.Rules, c call) (int, error) {
	// The inner box is killed when the thread that started it ends.
	runtime.LockOSThread()

	if err := keepOnlyPipes(); err != nil {
		return guest.StatusRefused, err
	}
	control, theirs, err := guest.NewControl()
	if err != nil {
		return guest.StatusRefused, err
	}
	defer theirs.Close()

	// The socket is inherited under the number that it has, since a fixed one could be that of a pipe of the caller's.
	if _, err := unix.FcntlInt(theirs.Fd(), unix.F_SETFD, 0); err != nil {
		return guest.StatusRefused, err
	}

	setVariables(rules, c.program)
	start := inner.Start{ControlFD: int(theirs.Fd()), Program: c.program.Name, Path: c.path, Args: c.args}
	pid, err := syscall.ForkExec(rules.Self, start.CommandLine(), &syscall.ProcAttr{
		Env:   environment(c.program, os.Environ()),
		Files: []uintptr{0, 1, 2},
		Sys:   newNamespaces(),
	})
	if err != nil {
		const format = "%s asks for an inner box, and no namespace can be made here: %w"
		return guest.StatusRefused, fmt.Errorf(format, c.program.Rule, err)
	}

	go func() {
		for sig := range guest.Catch(make(chan os.Signal, guest.SignalBacklog)) {
			control.Signal(sig)
		}
	}()
	return wait(pid)
}

// keepOnlyPipes leaves a program the pipes that it has inherited, such as those of make's job server. Any other
// descriptor above 2 is closed for it, since a folder or a socket would lead out of its inner box.
func keepOnlyPipes() error {
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return err
	}

	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		kind := guest.FileType(fd)
		switch {
		case fd > unix.Stderr && kind != unix.S_IFIFO:
			unix.CloseOnExec(fd)
		case kind == unix.S_IFDIR:
			return fmt.Errorf("descriptor %d is a folder, which would lead out of its inner box", fd)
		}
	}
	return nil
}

// setVariables changes this process's variables to those from which the inner box's are chosen. The names and values
// come from the plan, so Setenv has no cause to refuse one.
func setVariables(rules innerbox.Rules, program *innerbox.Program) {
	for name, value := range rules.Set {
		_ = os.Setenv(name, value)
	}
	_ = os.Setenv(withinVar, strings.TrimSpace(os.Getenv(withinVar)+" "+program.Name))

	// In the inner box, the program's launcher is to start its real interpreter.
	_ = os.Unsetenv(program.InterpreterVar)
}

// newNamespaces describes a process with its own users, mounts, processes, network and shared memory. It keeps its
// user and group, and gets the capabilities that it needs to mount and to set up its network.
func newNamespaces() *syscall.SysProcAttr {
	const flags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC

	return &syscall.SysProcAttr{
		Cloneflags:  flags,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE},
	}
}

// wait returns a child's exit status, once it has ended.
func wait(pid int) (int, error) {
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(pid, &status, 0, nil)
		if !errors.Is(err, unix.EINTR) {
			return guest.ExitStatus(status), err
		}
	}
}
