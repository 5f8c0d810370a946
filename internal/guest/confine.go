package guest

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Capabilities are what the first process needs in its own user namespace, until it starts the command.
var Capabilities = map[string]uintptr{"CAP_SYS_CHROOT": unix.CAP_SYS_CHROOT, "CAP_SETPCAP": unix.CAP_SETPCAP}

// confine sets up this thread as the command is to inherit it.
func confine(job Job) error {
	// The host has put a copy of the box's mounts on top of them, to which .. leads. Where AppArmor refuses this call,
	// nothing is lost: below that copy, the kernel lets no process make a namespace at all.
	_ = unix.Chroot("/..")
	if job.slack > 0 {
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(job.slack), 0, 0, 0) // It cannot fail.
	}
	return errors.Join(
		dropCapabilities(),
		// The command must not be able to borrow this process's socket.
		os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)),
		os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0)),
		scope(),
		Mask(unix.SIG_UNBLOCK, Relayed...),
		os.Chdir(job.Dir),
	)
}

func dropCapabilities() error {
	for _, capability := range Capabilities {
		_ = unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0) // With no new privileges, none could come back anyway.
	}
	var none [2]unix.CapUserData
	return os.NewSyscallError("capset", unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
}
