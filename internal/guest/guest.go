// Package guest is the first process in a box, and the host's way of speaking to it. That process starts the command,
// passes signals to it, reaps orphans, stops every process when the command stops, and takes them all with it when it
// ends.
//
// It defends the boundary between itself and the command. The command gets no capability, none of the guest's sockets,
// and no way to trace the guest. The host can therefore believe what the guest says.
//
// protocol.go lists the messages. Control, Handles, Visit and stops.go run on the host; the rest runs in the box.
package guest

import (
	"errors"
	"math"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/message"
)

// The guest takes over here and not in main, so that a box does not wait for the rest of boxenv to be initialised.
func init() {
	if len(os.Args) == 2 && os.Args[1] == Argument {
		os.Exit(run())
	}
}

// run runs the job that arrives on the control socket, and returns the status to exit with.
func run() int {
	// Anywhere but at the head of its own pid namespace, killOthers would kill the user's processes.
	if os.Getpid() != 1 {
		return StatusRefused
	}

	// This comes first, so that the host can make the box's mounts while this process gets ready.
	control := os.NewFile(controlFD, "control")
	commands, err := sendHandles(control)
	if err != nil {
		return StatusRefused
	}

	// The signal mask, the capabilities and the Landlock domain belong to the thread that starts the command.
	runtime.LockOSThread()
	catching := CatchMeanwhile()

	// The command must inherit none of the descriptors that this process was started with.
	if err := unix.CloseRange(controlFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return StatusRefused
	}

	// The host takes the closing of the box file, at this process's exit, to mean that nothing runs here any more.
	defer killOthers()

	visitors := newVisitors()
	go serveCommands(commands, visitors)

	job, pipes, err := receiveJob(control)
	if err != nil {
		return StatusRefused
	}

	err = confineWithStops(job)
	direct := <-catching
	if err != nil {
		// The exit status is the same whether or not the host hears why.
		_ = sendReport(control, Report{Status: StatusRefused, Problem: err.Error()})
		return StatusRefused
	}

	pid, report := startCommand(job, pipes)
	if err := sendReport(control, report); err != nil || pid == 0 {
		return StatusRefused
	}

	status := attend(job, pid, control, direct, visitors)

	// Taking this process and bubblewrap down takes as long as the host's last check. If nothing else is left, the
	// host need not wait for that. If the message is lost, the host learns the status from the exit.
	if wasAlone := killOthers(); wasAlone {
		_ = message.Send(control, event{Exited: &status})
	}
	return status
}

// killOthers kills every other process in the box, and reports whether there was none.
func killOthers() (wasAlone bool) {
	err := syscall.Kill(-1, syscall.SIGKILL)
	return errors.Is(err, syscall.ESRCH)
}

// receiveJob returns the job, and a file for each of its Pipes.
func receiveJob(control *os.File) (Job, []*os.File, error) {
	var start startMessage
	files, err := message.Receive(control, fromBoxenv, &start)
	if err != nil {
		return Job{}, nil, err
	}
	if len(files) < len(start.Pipes) {
		return Job{}, nil, errors.New("the job came without its pipes")
	}

	pipes := files[:len(start.Pipes)]
	boxFiles := files[len(start.Pipes):]
	keepOpen(boxFiles)
	return start.job(), pipes, nil
}

// confineWithStops confines this thread, and unblocks the terminal's stop signals, which the host blocked for
// bubblewrap.
func confineWithStops(job Job) error {
	if err := confine(job); err != nil {
		return err
	}
	return Mask(unix.SIG_UNBLOCK, Stops...)
}

// startCommand starts the job, and then lets go of the job's streams. If this process kept them, the other end of a
// pipe would not see the command close it.
func startCommand(job Job, pipes []*os.File) (int, Report) {
	pid, report := Spawn(job, &syscall.ProcAttr{
		Files: descriptors(job.Pipes, pipes),
		Sys:   &syscall.SysProcAttr{Foreground: job.Foreground},
	})

	// Descriptors 0 and 1 are replaced and not closed. If a socket took one of those numbers, Go would treat a failed
	// write to it as fatal. Neither call can fail, since descriptor 2 is open.
	_ = unix.Dup3(unix.Stderr, unix.Stdin, unix.O_CLOEXEC)
	_ = unix.Dup3(unix.Stderr, unix.Stdout, unix.O_CLOEXEC)
	unix.Close(stderrFD)
	message.CloseAll(pipes)
	return pid, report
}

// attend returns the status to exit with, once the command has ended or the host's boxenv is gone. Until then it
// starts the shells of visitors. It does so on the calling thread, so that they inherit the command's confinement.
func attend(job Job, command int, control *os.File, direct chan os.Signal, visitors *visitors) int {
	exited := make(chan int, 1)
	thaw := make(chan struct{})

	go func() {
		onStop := func(by syscall.Signal) { freeze(command, by, control, thaw) }
		exited <- reap(command, onStop, visitors.reportExit)
	}()
	go func() {
		relay(control, direct, command, thaw)
		exited <- StatusRefused
	}()

	for {
		select {
		case status := <-exited:
			return status
		case visitor := <-visitors.arrived:
			visitors.startShell(visitor, job)
		}
	}
}

// Supervise is the work of the first process of an inner box. It confines this thread, starts the job, and passes on
// the signals that arrive on control. It returns once the job has ended, or the other end of control is closed.
// direct is the result of Catch.
func Supervise(job Job, control *os.File, direct chan os.Signal) Report {
	if err := confine(job); err != nil {
		return Report{Status: StatusRefused, Problem: err.Error()}
	}
	pid, report := Spawn(job, &syscall.ProcAttr{Files: []uintptr{0, 1, 2}})
	if pid == 0 {
		return report
	}

	exited := make(chan int)
	go func() {
		// A stop needs nothing here, since the first process of the outer box freezes this one's processes too.
		exited <- Reap(pid, func(syscall.Signal) {})
	}()
	go func() {
		relay(control, direct, pid, nil)
		exited <- StatusRefused
	}()
	return Report{Status: <-exited}
}
