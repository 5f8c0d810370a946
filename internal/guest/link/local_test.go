package link

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"boxenv/internal/guest/treesync"
)

// A draft counts as whole once its ticket is gone, and then the machine may forget the work.
func TestTheTicketStaysUntilTheWorkIsOnTheDisk(t *testing.T) {
	dir := t.TempDir()
	end := LocalEnd{Place: "lab", Trees: treesync.Trees{{Path: dir}}, TicketFile: filepath.Join(dir, "ticket")}
	if err := os.WriteFile(end.TicketFile, []byte("ticket"), 0o600); err != nil {
		t.Fatal(err)
	}
	save := func() error { return end.saveWork(treesync.Taken{Changed: true}) }

	if err := withFailingSync(save); !errors.Is(err, unix.EIO) {
		t.Errorf("with a disk that fails, save returned %v", err)
	}
	if _, err := os.Stat(end.TicketFile); err != nil {
		t.Fatalf("the ticket is gone, though the work may not be on the disk: %v", err)
	}

	if err := save(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(end.TicketFile); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the ticket is still there after a good sync: %v", err)
	}
}

// withFailingSync calls do on a thread for which the kernel answers syncfs with EIO, as it does for a failing disk.
func withFailingSync(do func() error) error {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // This loads the call's number.
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SYNCFS, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EIO)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // It is never unlocked, so the thread ends here, and its filter with it.
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			result <- err
			return
		}
		_, _, errno := unix.Syscall(unix.SYS_SECCOMP,
			unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
		if errno != 0 {
			result <- errno
			return
		}
		result <- do()
	}()
	return <-result
}
