package bwrap

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"

	"golang.org/x/sys/unix"

	"boxenv/internal/host"
)

// Cmd is a bubblewrap command that is ready to start.
//
// The sandbox ends only when its command does. A command that must not outlive the caller should watch one of the
// Spec's Files, and exit when that is closed. bubblewrap's --die-with-parent is not used: a bubblewrap that is killed
// early leaves a child which waits for it for ever.
type Cmd struct {
	*exec.Cmd

	// inputs are the files that this package has opened for bubblewrap to read.
	inputs []*os.File
}

// Command prepares program, which is the path of bubblewrap, to run spec.
// The caller closes the result once it has started.
func Command(program string, spec Spec) (*Cmd, error) {
	options, err := optionsFor(spec)
	if err != nil {
		return nil, err
	}

	cmd := &Cmd{Cmd: onHost(context.Background(), program)}
	for _, data := range options.inputs {
		if err := cmd.addInput(data); err != nil {
			closeErr := cmd.Close()
			return nil, errors.Join(err, closeErr)
		}
	}
	cmd.Args = slices.Concat([]string{"bwrap"}, options.words, []string{"--"}, spec.Command)
	cmd.ExtraFiles = slices.Concat(spec.Files, cmd.inputs)
	return cmd, nil
}

// onHost prepares bubblewrap with no variables, since its own environment can be read from inside a sandbox.
func onHost(ctx context.Context, program string, args ...string) *exec.Cmd {
	return host.Command(ctx, host.Spec{Program: program, Args: args, Access: host.NoVariables})
}

// addInput adds a file in memory that contains data.
func (c *Cmd) addInput(data []byte) error {
	fd, err := unix.MemfdCreate("bwrap", unix.MFD_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "memfd")
	c.inputs = append(c.inputs, file)

	// WriteAt leaves the file's position at its start, from where bubblewrap reads.
	_, err = file.WriteAt(data, 0)
	return err
}

// Close releases the descriptors that this package has opened. It does not end the sandbox.
func (c *Cmd) Close() error {
	var errs []error
	for _, file := range c.inputs {
		if err := file.Close(); !errors.Is(err, os.ErrClosed) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
