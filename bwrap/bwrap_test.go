package bwrap

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestDataStaysOffTheCommandLine(t *testing.T) {
	cmd, err := Command("bwrap", Spec{Mounts: []Mount{{Kind: File, Path: "/key", Data: []byte("secret")}}, Command: []string{"true"}})
	if err != nil {
		t.Fatal(err)
	}
	defer cmd.Close()
	if line := strings.Join(cmd.Args, " "); strings.Contains(line, "secret") || !strings.Contains(line, "--file 4 /key") {
		t.Errorf("command line: %s", line)
	}
	if cmd.Env == nil || len(cmd.Env) > 0 || !slices.Contains(cmd.Args, "--unshare-net") {
		t.Errorf("the zero Spec is not the strictest: env %q, args %q", cmd.Env, cmd.Args)
	}
	if _, err := Command("bwrap", Spec{Mounts: []Mount{{Path: "/x"}}}); err == nil {
		t.Error("a mount with no kind was accepted")
	}
}

func TestWaitingTakesItsMountsLater(t *testing.T) {
	program, err := exec.LookPath("bwrap")
	if err != nil {
		t.Fatal(err)
	}
	cmd, err := Waiting(program, []string{"/bin/cat", "/given"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	spec := Spec{Mounts: []Mount{{Kind: File, Path: "/given", Data: []byte("later")}}}
	for _, dir := range []string{"/usr", "/bin", "/lib", "/lib64"} {
		if _, err := os.Stat(dir); err == nil {
			spec.Mounts = append(spec.Mounts, Mount{Kind: ReadOnly, Path: dir, Source: dir})
		}
	}
	if err := errors.Join(cmd.Start(), cmd.Give(spec), cmd.Close(), cmd.Wait()); err != nil || out.String() != "later" {
		t.Errorf("%v: %s", err, &out)
	}
}
