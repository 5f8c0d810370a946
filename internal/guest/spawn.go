package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// Spawn starts a job and returns its process ID. If that fails, the ID is 0 and the Report says why.
func Spawn(job Job, attr *syscall.ProcAttr) (int, Report) {
	name := job.Args[0]
	pid, err := forkExec(job, attr)
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return 0, Report{Status: StatusNotFound, Problem: name + ": not found in the box"}
	case err != nil:
		return 0, Report{Status: StatusCannotExecute, Problem: fmt.Sprintf("%s: cannot be run: %v", name, err)}
	}
	return pid, Report{}
}

func forkExec(job Job, attr *syscall.ProcAttr) (int, error) {
	program, err := findProgram(job)
	if err != nil {
		return 0, err
	}

	attr.Env = job.Env
	pid, err := syscall.ForkExec(program, job.Args, attr)
	if errors.Is(err, syscall.ENOEXEC) {
		// The file is a script without a #! line. A shell would hand it to sh, and so does this.
		args := append([]string{"sh", program}, job.Args[1:]...)
		return syscall.ForkExec("/bin/sh", args, attr)
	}
	return pid, err
}

// findProgram returns the path of the job's program. It searches the job's PATH if the name has no slash.
func findProgram(job Job) (string, error) {
	program := job.Program
	if program == "" {
		program = job.Args[0]
	}
	if strings.Contains(program, "/") {
		return program, nil
	}

	// The job's PATH becomes this process's, since exec.LookPath searches no other.
	for _, entry := range job.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			if err := os.Setenv("PATH", path); err != nil {
				return "", err
			}
		}
	}

	// In a box, a program that a relative entry of PATH leads to is as good as any other.
	path, err := exec.LookPath(program)
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return "", err
	}
	return path, nil
}

// Reap waits for every child until the process command has ended, and returns that one's exit status.
// It calls onStop each time that the command stops.
func Reap(command int, onStop func(by syscall.Signal)) int {
	return reap(command, onStop, func(int, int) {})
}

// reap is Reap that also calls onOtherExit for each other child that ends.
func reap(command int, onStop func(by syscall.Signal), onOtherExit func(pid, status int)) int {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WUNTRACED, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if err != nil {
			return StatusRefused
		}

		ended := status.Exited() || status.Signaled()
		switch {
		case pid == command && ended:
			return ExitStatus(status)
		case pid == command:
			onStop(status.StopSignal())
		case ended:
			onOtherExit(pid, ExitStatus(status))
		}
	}
}

// ExitStatus is the status that a shell reports for a process that has ended.
func ExitStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
