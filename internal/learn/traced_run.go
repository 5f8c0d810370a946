package learn

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"boxenv/internal/network/netrule"
	"boxenv/internal/network/redirect"
	"boxenv/internal/plan"
	"boxenv/internal/runlog"
	"boxenv/internal/session"
)

// runTraced runs the command once under strace.
func runTraced(ctx context.Context, s *session.Session, request session.Request) (Failure, session.Result, error) {
	strace, err := s.FindProgram(s.HostSearch(), "strace")
	if err != nil {
		return Failure{}, session.Result{}, err
	}
	// The trace goes into the box's home, which the host has under another path.
	traceName := ".boxenv-trace-" + rand.Text()
	request.Tracer = append([]string{strace}, Strace(filepath.Join(s.Project.Dirs.Home, traceName))...)

	result, output, runErr := runKeepingErrors(ctx, s, request)

	// The trace is removed even after a run that has failed.
	misses, ports := takeTrace(s, traceName)
	failure := Failure{Plan: result.Plan, Misses: misses, Output: output}
	failure.addRefusals(result.Refused)
	failure.Local = append(failure.Local, closedPorts(result.Plan.Net, ports)...)
	return failure, result, runErr
}

// runKeepingErrors also returns the end of the command's standard error, which the user sees as usual.
func runKeepingErrors(
	ctx context.Context, s *session.Session, request session.Request,
) (session.Result, string, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return session.Result{}, "", err
	}
	defer reader.Close()

	var kept tail
	var copying sync.WaitGroup
	// If the copy fails, there is only less to learn from.
	copying.Go(func() { _, _ = io.Copy(io.MultiWriter(&kept, os.Stderr), reader) })
	request.Stderr = writer
	result, err := s.Run(ctx, request)
	writer.Close()
	copying.Wait()
	return result, string(kept), err
}

// takeTrace reads a trace from the box's home, and removes it. There is none if the command never started.
func takeTrace(s *session.Session, name string) (misses []Miss, ports []string) {
	home, err := os.OpenRoot(s.Project.Home())
	if err != nil {
		return nil, nil
	}
	defer home.Close()
	// The box may have put a pipe in its place, on which a plain open would wait.
	file, err := home.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil
	}
	defer file.Close()

	misses, ports = Read(file, s.Host.Dir)
	// A trace that stays behind only takes room.
	_ = home.Remove(name)
	return misses, ports
}

// addRefusals sorts the connections that the box was refused into names, which learn proposes, and addresses.
func (f *Failure) addRefusals(refused []runlog.Event) {
	for _, event := range refused {
		rule, err := netrule.Parse(event.Fix, "")
		if err != nil || slices.Contains(f.Hosts, event.Fix) {
			continue
		}
		if rule.Domain() == "" {
			f.Local = append(f.Local, Grant{HostSetting, event.Fix})
		} else {
			f.Hosts = append(f.Hosts, event.Fix)
		}
	}
}

// closedPorts returns a grant for each of the ports that were tried which the box does not have from the host.
func closedPorts(net plan.Net, tried []string) []Grant {
	if !net.Mode.Filtered() {
		return nil
	}
	open := append([]uint16{redirect.ProxyPort, redirect.DNSPort}, net.HostPorts...)
	var closed []Grant
	for _, port := range tried {
		isOpen := slices.ContainsFunc(open, func(number uint16) bool { return fmt.Sprint(number) == port })
		if !isOpen {
			closed = append(closed, Grant{PortSetting, port})
		}
	}
	return closed
}

// tailSize is how much of the end of an output is kept, at least.
const tailSize = 64 << 10

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	if len(*t) > 2*tailSize {
		*t = slices.Clone((*t)[len(*t)-tailSize:])
	}
	return len(data), nil
}
