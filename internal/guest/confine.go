package guest

import (
	"os"

	"golang.org/x/sys/unix"
)

// Capabilities are what the first process needs in its own user namespace until it starts the command: one to change
// its root, and one to drop both for good.
var Capabilities = map[string]uintptr{
	"CAP_SYS_CHROOT": unix.CAP_SYS_CHROOT,
	"CAP_SETPCAP":    unix.CAP_SETPCAP,
}

// confine puts this thread in the state that the command is to inherit.
func confine(job Job) error {
	// The host has put a copy of the box's mounts on top of them, to which "/.." leads. The command belongs in that
	// copy; wall/bubblewrap says why. Where AppArmor refuses this call, nothing is lost: a process that stays below
	// the copy cannot make a namespace at all.
	_ = unix.Chroot("/..")

	if err := dropCapabilities(); err != nil {
		return err
	}

	// The command must not be able to trace this process, or to borrow its sockets.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	// If this process's parent is killed, the box ends too.
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	if err := scope(); err != nil {
		return err
	}

	// The host blocked these signals for bubblewrap.
	if err := Mask(unix.SIG_UNBLOCK, Relayed...); err != nil {
		return err
	}
	return os.Chdir(job.Dir)
}

// dropCapabilities leaves this thread with none.
func dropCapabilities() error {
	for _, capability := range Capabilities {
		// The box runs with no_new_privs, so a capability that stays in the bounding set still cannot come back.
		_ = unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
	}

	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var none [2]unix.CapUserData
	return os.NewSyscallError("capset", unix.Capset(&header, &none[0]))
}
