package bwrap

import (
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
