// Package guest is the first process in a box. It starts the command, passes
// signals to it, reaps orphans, stops every process when the command stops,
// and takes them all with it when it ends.
package guest

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"boxenv/internal/guest/hello"
)

// A box does not wait for the rest of the program to be initialised.
func init() {
	if hello.Called() {
		os.Exit(run())
	}
}

// run runs the job that arrives on the control socket, and returns the status to exit with.
func run() int {
	if hello.Errands == nil {
		return StatusRefused
	}
	// The signal mask and the Landlock domain belong to the thread that starts the command.
	runtime.LockOSThread()
	catching := CatchMeanwhile()
	if unix.CloseRange(controlFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) != nil {
		return StatusRefused
	}
	// The host takes the closing of the box file to mean that nothing runs here any more.
	defer func() { _ = syscall.Kill(-1, syscall.SIGKILL) }()
	go runErrands(hello.Errands)
	control := os.NewFile(controlFD, "control")
	files, err := receiveFiles(control, -1)
	if err != nil {
		return StatusRefused
	}
	defer runtime.KeepAlive(files)
	input := bufio.NewReader(control)
	job, err := readJob(input)
	if err != nil || len(files) < len(job.Pipes) {
		return StatusRefused
	}
	err = confine(job)
	if err == nil {
		err = Mask(unix.SIG_UNBLOCK, Stops...)
	}
	direct := <-catching
	pid, report := 0, Report{StatusRefused, fmt.Sprint(err)}
	if err == nil {
		pid, report = startCommand(job, files[:len(job.Pipes)])
	}
	if err := writeWords(control, strconv.Itoa(report.Status), report.Problem); err != nil || pid == 0 {
		return StatusRefused
	}
	exited, thaw := make(chan int, 1), make(chan struct{})
	go func() { exited <- Reap(pid, func(by syscall.Signal) { freeze(pid, by, control, thaw) }) }()
	go func() {
		relay(input, direct, pid, thaw)
		exited <- StatusRefused // The host's boxenv is gone.
	}()
	for {
		select {
		case status := <-exited:
			// Taking this process and bubblewrap down takes as long as the host's check, which need not wait for that.
			if errors.Is(syscall.Kill(-1, syscall.SIGKILL), syscall.ESRCH) {
				_, _ = control.Write([]byte{emptied, byte(status)}) // Or the host learns it from the exit.
			}
			return status
		case v := <-visitors:
			v.serve(job)
		}
	}
}

// Supervise is the work of the first process of an inner box. It passes on the signals that are written to control, and
// returns with the job, or once that is closed.
func Supervise(job Job, control *os.File, direct chan os.Signal) Report {
	if err := confine(job); err != nil {
		return Report{StatusRefused, err.Error()}
	}
	pid, report := Spawn(job, &syscall.ProcAttr{Files: []uintptr{0, 1, 2}})
	if pid == 0 {
		return report
	}
	exited := make(chan int)
	go func() { exited <- Reap(pid, func(syscall.Signal) {}) }()
	go func() {
		relay(bufio.NewReader(control), direct, pid, nil)
		exited <- StatusRefused
	}()
	return Report{Status: <-exited}
}

func startCommand(job Job, pipes []*os.File) (int, Report) {
	pid, report := Spawn(job, &syscall.ProcAttr{Files: descriptors(job.Pipes, pipes), Sys: &syscall.SysProcAttr{Foreground: job.Foreground}})
	// Or a pipe that the command closes would stay open. 0 and 1 stay taken, since a failed write to a file there is fatal.
	_, _, _ = unix.Dup3(2, 0, unix.O_CLOEXEC), unix.Dup3(2, 1, unix.O_CLOEXEC), unix.Close(stderrFD)
	for _, pipe := range pipes {
		pipe.Close()
	}
	return pid, report
}

// Spawn starts a job. If that fails, it returns no process, and why.
func Spawn(job Job, attr *syscall.ProcAttr) (int, Report) {
	pid, err := forkExec(job, attr)
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return 0, Report{StatusNotFound, job.Args[0] + ": not found in the box"}
	case err != nil:
		return 0, Report{StatusCannotExecute, fmt.Sprintf("%s: cannot be run: %v", job.Args[0], err)}
	}
	return pid, Report{}
}

func forkExec(job Job, attr *syscall.ProcAttr) (int, error) {
	program := job.Program
	if program == "" {
		program = job.Args[0]
	}
	if !strings.Contains(program, "/") {
		for _, entry := range job.Env {
			if path, ok := strings.CutPrefix(entry, "PATH="); ok {
				if err := os.Setenv("PATH", path); err != nil {
					return 0, err
				}
			}
		}
		var err error
		if program, err = exec.LookPath(program); err != nil && !errors.Is(err, exec.ErrDot) {
			return 0, err
		}
	}
	attr.Env = job.Env
	pid, err := syscall.ForkExec(program, job.Args, attr)
	if errors.Is(err, syscall.ENOEXEC) { // As a shell does for a script without #!.
		return syscall.ForkExec("/bin/sh", append([]string{"sh", program}, job.Args[1:]...), attr)
	}
	return pid, err
}

// Reap waits for every child until the command has ended.
func Reap(command int, onStop func(syscall.Signal)) int {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WUNTRACED, nil)
		if pid == command && err == nil {
			if status.Exited() || status.Signaled() {
				return ExitStatus(status)
			}
			onStop(syscall.Signal(status >> 8 & 0xff))
		} else if err == nil && (status.Exited() || status.Signaled()) {
			farewell(pid, status)
		}
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return StatusRefused
		}
	}
}
