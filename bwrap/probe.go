package bwrap

import (
	"context"
	"fmt"
	"strings"
)

// Version returns the version of the bubblewrap at program, or an error if it is older than 0.8.
func Version(ctx context.Context, program string) (string, error) {
	out, err := onHost(ctx, program, "--version").Output()
	if err != nil {
		return "", fmt.Errorf("%s --version: %w", program, err)
	}

	var major, minor int
	if _, err := fmt.Sscanf(string(out), "bubblewrap %d.%d", &major, &minor); err != nil {
		return "", fmt.Errorf("%s is not bubblewrap: %w", program, err)
	}

	version := strings.Fields(string(out))[1]
	if major == 0 && minor < 8 {
		return "", fmt.Errorf("bubblewrap %s is older than 0.8", version)
	}
	return version, nil
}

// HasOverlay reports whether the bubblewrap at program knows overlays, as it does from version 0.11.
// Without them, CanOverlay is always false.
func HasOverlay(ctx context.Context, program string) bool {
	// A program that cannot be run prints no such option.
	out, _ := onHost(ctx, program, "--help").Output()
	return strings.Contains(string(out), "--overlay-src")
}

// Layers are the folders of an overlay.
type Layers struct {
	// Lower is the folder that is shown, and is never changed.
	Lower string
	// Upper takes the changes, and Work is the kernel's own. Both are on one file system.
	Upper, Work string
}

// CanOverlay reports whether the bubblewrap at program can mount all of overlays. That depends on the kernel and on
// the folders' file systems too, so it tries, in a sandbox that runs an empty script.
func CanOverlay(ctx context.Context, program string, overlays []Layers) bool {
	args := []string{"--unshare-user", "--ro-bind", "/", "/"}
	for _, o := range overlays {
		args = append(args, "--overlay-src", o.Lower, "--overlay", o.Upper, o.Work, o.Lower)
	}
	args = append(args, "/bin/sh", "-c", "")

	return onHost(ctx, program, args...).Run() == nil
}
