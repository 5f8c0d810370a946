// Package testkit has the helpers that the unit tests of several packages share. Only tests import it.
package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Must ends the test if err is not nil.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TempDir is t.TempDir with no link in the path, as boxenv requires of a project's root.
func TempDir(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Must(t, err)
	return dir
}

// UseHome creates the folder home and makes it the test's home. Neither git nor boxenv then finds a config of the
// user or of the system.
func UseHome(t *testing.T, home string) {
	t.Helper()
	Must(t, os.MkdirAll(home, 0o700))

	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "GIT_") || strings.HasPrefix(name, "XDG_") {
			t.Setenv(name, "") // This has the old value restored after the test.
			Must(t, os.Unsetenv(name))
		}
	}

	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("LC_ALL", "C")
}

// GitPath returns the path of the git that the tests use.
func GitPath(t *testing.T) string {
	t.Helper()
	path, err := exec.LookPath("git") //nolint:forbidigo // Only tests run this.
	Must(t, err)
	return path
}

// Sh runs a shell script in dir, and returns what it prints without the last line's end. A failure ends the test.
func Sh(t *testing.T, dir, script string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script) //nolint:forbidigo // Only tests run this.
	cmd.Dir = dir                                                //nolint:forbidigo // Only tests run this.
	cmd.Stderr = &stderr

	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// WantOutput checks what a shell script prints in dir.
func WantOutput(t *testing.T, dir, script, want string) {
	t.Helper()
	if got := Sh(t, dir, script); got != want {
		t.Errorf("%s\nprints:\n%s\nwant:\n%s", script, got, want)
	}
}

// Block puts a file in the place of a folder, so that not even root can write there.
func Block(t *testing.T, dir string) {
	t.Helper()
	Must(t, os.RemoveAll(dir))
	Must(t, os.MkdirAll(filepath.Dir(dir), 0o700))
	Must(t, os.WriteFile(dir, nil, 0o600))
}

// RanInChild runs the calling test in a process of its own and returns true. In that process it returns false.
func RanInChild(t *testing.T) bool {
	t.Helper()
	const variable = "BOXENV_TEST_CHILD"
	if os.Getenv(variable) == t.Name() {
		return false
	}

	args := []string{"-test.v", "-test.run=^" + t.Name() + "$"}
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", args...) //nolint:forbidigo // Only tests run this.
	cmd.Env = append(os.Environ(), variable+"="+t.Name())              //nolint:forbidigo // Only tests run this.

	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("the child process did not pass: %v\n%s", err, out)
	}
	return true
}

// OnFullDisk calls do while no file can grow past size bytes, and returns its error. Unlike a permission, that limit
// stops root too. It applies to the whole process, including the log of `go test`, so use it after RanInChild.
func OnFullDisk(t *testing.T, size uint64, do func() error) error {
	t.Helper()
	var usual syscall.Rlimit
	Must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))

	limited := syscall.Rlimit{Cur: min(size, usual.Max), Max: usual.Max}
	Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limited))
	defer func() { Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual)) }()

	return do()
}
