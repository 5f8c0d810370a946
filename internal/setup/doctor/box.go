package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"boxenv/bwrap"
	"boxenv/internal/guest"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/session/notice"
	"boxenv/internal/session/survey"
	"boxenv/internal/workspace/gitfs"
)

// This file checks that a box starts, and which of its protections this machine allows.

func (d *doctor) checkBox(ctx context.Context) {
	program, version, err := d.findBubblewrap(ctx)
	d.report("bubblewrap", vital, version, err)
	if err != nil {
		return
	}

	d.report("box", vital, "starts, in its own user namespace", d.tryEmptyCommand(ctx))
	d.checkGVisor(ctx)
	d.checkSockets()
	d.checkNetFilter()
	d.checkGitFilter(ctx)
	d.checkOverlays(ctx, program)
}

func (d *doctor) findBubblewrap(ctx context.Context) (program, version string, err error) {
	program, err = d.FindProgram(d.HostSearch(), "bwrap")
	if err != nil {
		return "", "", err
	}
	version, err = bwrap.Version(ctx, program)
	return program, version, err
}

// emptyCommand does nothing, and needs no more than every box has.
var emptyCommand = []string{"/bin/sh", "-c", ""}

func (d *doctor) tryEmptyCommand(ctx context.Context) error {
	if err := d.CheckSelf(); err != nil {
		return err
	}
	_, err := d.tryInBox(ctx, emptyCommand...)
	return err
}

// checkGVisor tries that wall if it is chosen or installed. It is vital only if it is chosen.
func (d *doctor) checkGVisor(ctx context.Context) {
	chosen := d.Policy.GVisor
	_, installed := d.HostSearch().Find("runsc")
	if !chosen && !installed {
		return
	}
	level := advisory
	if chosen {
		level = vital
	}

	d.Policy.GVisor = true
	complaint, err := d.tryGVisor(ctx)
	d.Policy.GVisor = chosen

	d.report("gVisor", level, "starts, in a box", err)
	if err == nil && complaint != "" {
		d.warn("gVisor", errors.New(complaint))
	}
}

func (d *doctor) tryGVisor(ctx context.Context) (complaint string, err error) {
	if err := d.Policy.CheckWall(); err != nil {
		return "", err
	}
	return d.tryInBox(ctx, emptyCommand...)
}

func (d *doctor) checkSockets() {
	if !guest.ScopesAbstractSockets() {
		d.advise("sockets", guest.AbstractSocketsOpen,
			"use a newer kernel; "+policy.Command("net.mode", "public")+" closes the sockets")
		return
	}
	d.pass("sockets", "the host's abstract sockets are out of reach")
}

func (d *doctor) checkNetFilter() {
	if err := d.TryDirect(); err != nil {
		gap := notice.OnlyProxy(err)
		d.advise("net filter", gap.Fact, gap.Fix)
		return
	}
	d.pass("net filter", "every program in a filtered box passes through boxenv")
}

func (d *doctor) checkGitFilter(ctx context.Context) {
	if err := gitfs.Unavailable(); err != nil {
		weakness := survey.NoFilter(err)
		d.advise("git filter", weakness.Long, weakness.Fix)
		return
	}
	d.pass("git filter", "a box writes .git only through boxenv")
	if !d.inProject {
		return
	}

	// If a run would be refused, another check says why.
	preview, _ := d.Preview(ctx, "true")
	for _, weakness := range preview.Weaker {
		d.advise("git filter", weakness.Long, weakness.Fix)
	}
}

func (d *doctor) checkOverlays(ctx context.Context, bubblewrap string) {
	if !bwrap.HasOverlay(ctx, bubblewrap) {
		d.advise("overlays", "each project starts with empty package caches, and a draft is a full copy",
			"install bubblewrap 0.11 or later")
		return
	}
	d.pass("overlays", "caches start warm, and drafts at once")
}

// maxComplaintSize limits how much of a box's standard error is shown.
const maxComplaintSize = 1024

// tryInBox runs a command in a read-only box without keys, and returns what that has complained of.
// A status other than 0 is an error.
func (d *doctor) tryInBox(ctx context.Context, command ...string) (complaint string, err error) {
	stderr, status, err := d.runInBox(ctx, plan.Run{Command: command}, maxComplaintSize)
	if err != nil {
		return "", err
	}
	complaint = strings.TrimPrefix(strings.TrimSpace(string(stderr)), "boxenv: ")

	switch {
	case status == 0:
		return complaint, nil
	case complaint == "":
		return "", fmt.Errorf("it ended with status %d in the box", status)
	default:
		return "", fmt.Errorf("it ended with status %d in the box: %s", status, complaint)
	}
}

// runInBox runs a box with no input, and returns up to limit bytes of its standard error.
func (d *doctor) runInBox(ctx context.Context, run plan.Run, limit int64) (stderr []byte, status int, err error) {
	// A box under gVisor reads ahead, and would take what the user types for their next command.
	devNull, err := os.Open(os.DevNull)
	if err != nil {
		return nil, 0, err
	}
	defer devNull.Close()
	usersInput := os.Stdin
	os.Stdin = devNull
	defer func() { os.Stdin = usersInput }()

	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, 0, err
	}
	output := make(chan []byte, 1)
	go func() {
		defer reader.Close()
		// A read that fails gives an answer that is cut short, which the caller deals with.
		head, _ := io.ReadAll(io.LimitReader(reader, limit))
		output <- head
		// The rest is read too, or the command would die of SIGPIPE.
		_, _ = io.Copy(io.Discard, reader)
	}()

	status, runErr := d.RunPlain(ctx, run, writer)
	// This ends the reader, whether the box ran or not.
	closeErr := writer.Close()
	if err := errors.Join(runErr, closeErr); err != nil {
		return nil, status, err
	}
	return <-output, status, nil
}
