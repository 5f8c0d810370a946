// Package standin is boxenv when it is started in the place of a program that has a rule. It makes that one's inner box.
package standin

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"boxenv/internal/guest"
	"boxenv/internal/guest/inner"
	"boxenv/internal/plan/innerbox"
)

// withinVar lists the rules whose inner boxes a process is in. Losing it only costs one more box.
const withinVar = "BOXENV_INNER"

type rules struct{ inner.Rules }

// A program does not wait for the rest of boxenv to be initialised.
func init() {
	loaded, err := inner.Load()
	if errors.Is(err, inner.ErrNoRules) {
		return
	}
	r, status := rules{loaded}, guest.StatusRefused
	self, _ := os.Executable()
	name := filepath.Base(os.Args[0])
	switch standIn, atPath := r.StandIns[self]; {
	case err != nil:
	case atPath:
		status, err = r.run(r.Programs[standIn.Program], self, os.Args, os.Args[1:])
	case self != r.Self || r.Programs[name] == nil:
		return
	case filepath.Dir(os.Args[0]) == innerbox.Interpreters && len(os.Args) > 1:
		parent, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", os.Getppid())) // Then it is not found.
		interpreter, _, _ := strings.Cut(string(parent), "\x00")
		status, err = r.runByName(r.Programs[name], interpreter, os.Args[2:])
	default:
		status, err = r.runByName(r.Programs[name], name, os.Args[1:])
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "boxenv: cannot run %s: %v\n", name, err)
	}
	os.Exit(status)
}

// runByName leaves ByName off PATH from here on, or a version manager's stand-in and boxenv's could call each other for good.
func (r rules) runByName(p *innerbox.Program, name string, asked []string) (int, error) {
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return dir == innerbox.ByName })
	_ = os.Setenv("PATH", strings.Join(dirs, ":")) // It has come from there.
	path, err := exec.LookPath(name)
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return guest.StatusNotFound, errors.New("not found in the box")
	}
	return r.run(p, path, append([]string{path}, os.Args[1:]...), asked)
}

func (r rules) run(p *innerbox.Program, path string, args, asked []string) (int, error) {
	if slices.Contains(strings.Fields(os.Getenv(withinVar)), p.Name) || !p.AppliesTo(asked) {
		path, args = r.Behind(path, args)
		err := syscall.Exec(path, args, os.Environ())
		if errors.Is(err, syscall.ENOEXEC) { // As a shell does for a script without #!.
			err = syscall.Exec("/bin/sh", append([]string{"sh", path}, args[1:]...), os.Environ())
		}
		return guest.StatusCannotExecute, err
	}
	status, err := r.enter(p, path, args)
	if err == nil && status != 0 && status < guest.StatusRefused && len(p.Commands) > 0 {
		fmt.Fprintf(os.Stderr, "boxenv: %s ran in an inner box, with fewer keys and hosts (%s); see `boxenv explain`\n", p.Name, p.Rule)
	}
	return status, err
}

// enter makes the namespaces, and stays outside them to pass signals on.
func (r rules) enter(p *innerbox.Program, path string, args []string) (int, error) {
	runtime.LockOSThread() // The inner box ends with this thread.
	var control [2]int
	if err := keepOnlyPipes(); err != nil {
		return guest.StatusRefused, err
	}
	if err := unix.Pipe(control[:]); err != nil {
		return guest.StatusRefused, err
	}
	unix.CloseOnExec(control[1])
	for name, value := range r.Set {
		_ = os.Setenv(name, value) // The plan has made them.
	}
	_, _ = os.Setenv(withinVar, strings.TrimSpace(os.Getenv(withinVar)+" "+p.Name)), os.Unsetenv(p.InterpreterVar)
	same := func(id int) []syscall.SysProcIDMap {
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	pid, err := syscall.ForkExec(r.Self, slices.Concat([]string{p.Name, inner.Argument, strconv.Itoa(control[0]), p.Name, path}, args), &syscall.ProcAttr{
		Env: environment(p, os.Environ()), Files: []uintptr{0, 1, 2},
		Sys: &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC,
			UidMappings: same(os.Getuid()), GidMappings: same(os.Getgid()),
			AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE},
		},
	})
	if err != nil {
		return guest.StatusRefused, fmt.Errorf("%s asks for an inner box, and no namespace can be made here: %w", p.Rule, err)
	}
	go func() {
		for sig := range guest.Catch(make(chan os.Signal, 32)) {
			_, _ = unix.Write(control[1], []byte{byte(sig.(syscall.Signal))}) // It may have just ended.
		}
	}()
	var status syscall.WaitStatus
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	return guest.ExitStatus(status), err
}

// keepOnlyPipes leaves a program the pipes that it has inherited, as from make. A folder or a socket would lead out of its box.
func keepOnlyPipes() error {
	open, err := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		var stat unix.Stat_t
		fd, _ := strconv.Atoi(entry.Name())
		switch _ = unix.Fstat(fd, &stat); {
		case fd > 2 && stat.Mode&unix.S_IFMT != unix.S_IFIFO:
			unix.CloseOnExec(fd)
		case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
			return fmt.Errorf("descriptor %d is a folder, which would lead out of its inner box", fd)
		}
	}
	return err
}
