package bubblewrap

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"boxenv/internal/base/testkit"
	"boxenv/internal/plan"
)

// startSandbox starts a process that has only the system's programs. It returns that one's mount namespace, and the
// host's way to its root.
func startSandbox(t *testing.T) (namespace *os.File, root string) {
	t.Helper()
	const options = "--unshare-user --ro-bind /usr /usr --ro-bind /bin /bin --ro-bind /lib /lib " +
		"--ro-bind-try /lib64 /lib64"

	cmd := exec.Command("bwrap", append(strings.Fields(options), "/bin/sh", "-c", "echo $$; read -r line")...)
	in, err := cmd.StdinPipe()
	testkit.Must(t, err)
	out, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() {
		in.Close()
		_ = cmd.Wait() // The shell's read fails, and so does the shell.
	})

	var pid int
	_, err = fmt.Fscan(out, &pid)
	testkit.Must(t, err)
	namespace, err = os.Open(fmt.Sprintf("/proc/%d/ns/mnt", pid))
	testkit.Must(t, err)
	t.Cleanup(func() { namespace.Close() })
	return namespace, fmt.Sprintf("/proc/%d/root", pid)
}

// The checkpoint starts git while a box gets its mounts.
func TestMountingWhileProgramsStart(t *testing.T) {
	var starting sync.WaitGroup
	defer starting.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for range 4 {
		starting.Go(func() {
			for ctx.Err() == nil {
				_ = exec.Command("true").Run()
			}
		})
	}

	const size = 64 << 10
	var mounts []plan.Mount
	for i := range 30 {
		mounts = append(mounts, plan.Mount{Kind: plan.File, Path: fmt.Sprint("/file", i), Data: make([]byte, size)})
	}

	for range 40 {
		namespace, root := startSandbox(t)
		testkit.Must(t, addMounts(namespace, mounts, t.TempDir()))

		if data, err := os.ReadFile(root + "/file29"); len(data) != size {
			t.Fatalf("the last file has %d bytes: %v", len(data), err)
		}
	}
}

// An agent's skills or a cache may have another path in the box, and may lie in a project whose box is running.
func TestNoLinkIsFollowedToASource(t *testing.T) {
	project, state, private := t.TempDir(), t.TempDir(), t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(private, "file"), nil, 0o600))
	for _, dir := range []string{project, state} {
		testkit.Must(t, os.Symlink(private, filepath.Join(dir, "link")))
	}

	for source, shown := range map[string]bool{private: true, state + "/link": true, project + "/link": false} {
		namespace, root := startSandbox(t)
		err := addMounts(namespace, []plan.Mount{{Kind: plan.HostReadOnly, Path: "/skills", Source: source}}, state)

		_, statErr := os.Stat(root + "/skills/file")
		if (err == nil) != shown || (statErr == nil) != shown {
			t.Errorf("mounting %s gives %v, and its file %v", source, err, statErr)
		}
	}
}
