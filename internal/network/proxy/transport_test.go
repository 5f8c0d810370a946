package proxy

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// The file may be on a slow mount, and meanwhile the user must still be able to deny a host or end the run.
func TestReadingAFileOfCAsDoesNotStopTheProxy(t *testing.T) {
	slowFile := filepath.Join(t.TempDir(), "ca.pem")
	if err := syscall.Mkfifo(slowFile, 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := New(Config{})
	if err != nil {
		t.Fatal(err)
	}
	go p.transportFor([]Seal{{Roots: []string{slowFile}}}, false)

	// This returns once the proxy has opened the pipe, which it then reads until the test ends.
	writer, err := os.OpenFile(slowFile, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()

	if !p.mu.TryLock() {
		t.Fatal("the proxy is locked while it reads the file")
	}
	p.mu.Unlock()
}
