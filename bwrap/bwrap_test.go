package bwrap

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"boxenv/internal/base/testkit"
)

func TestTheZeroSpecIsTheStrictest(t *testing.T) {
	cmd, err := Command("bwrap", Spec{Command: []string{"true"}})
	testkit.Must(t, err)
	defer cmd.Close()

	// A nil Env would stand for this process's own.
	if cmd.Env == nil || len(cmd.Env) > 0 {
		t.Errorf("its variables are %q", cmd.Env)
	}
	if !slices.Contains(cmd.Args, "--unshare-net") || slices.Contains(cmd.Args, "--cap-add") {
		t.Errorf("its arguments are %q", cmd.Args)
	}
}

func TestAMountNeedsAKind(t *testing.T) {
	if _, err := Command("bwrap", Spec{Mounts: []Mount{{Path: "/x"}}}); err == nil {
		t.Error("a mount with no kind was accepted")
	}
}

func TestFilesComeBeforeBubblewrapsOwnDescriptors(t *testing.T) {
	program, err := exec.LookPath("bwrap")
	testkit.Must(t, err)

	path := filepath.Join(testkit.TempDir(t), "file")
	testkit.Must(t, os.WriteFile(path, []byte("content"), 0o600))
	file, err := os.Open(path)
	testkit.Must(t, err)
	defer file.Close()

	cmd, err := Command(program, Spec{
		Mounts:  []Mount{{Kind: ReadOnly, Path: "/", Source: "/"}, {Kind: Cover, Path: path}},
		Command: []string{"/bin/sh", "-c", `echo "by path: $(cat "$0"); by descriptor: $(cat <&3)"`, path},
		Files:   []*os.File{file},
	})
	testkit.Must(t, err)
	defer cmd.Close()

	out, err := cmd.CombinedOutput()
	if err != nil || string(out) != "by path: ; by descriptor: content\n" {
		t.Errorf("%v: %s", err, out)
	}
}
