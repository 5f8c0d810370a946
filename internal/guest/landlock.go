package guest

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// AbstractSocketsOpen is the warning for a kernel on which ScopesAbstractSockets is false.
const AbstractSocketsOpen = "this kernel lacks Landlock ABI 6 (Linux 6.12), so a box can stop boxenv and its guard, " +
	"and with an open network can reach the host's abstract sockets, X11's among them"

// scopingABI is the first version of Landlock that can scope abstract sockets and signals.
const scopingABI = 6

// ScopesAbstractSockets reports whether the kernel can keep a box that shares the host's network from the host's
// abstract sockets, such as X11's. The same kernels can keep a box's signals in the box.
func ScopesAbstractSockets() bool {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && version >= scopingABI
}

// scope keeps this thread, and what it starts, from abstract sockets and processes outside the box. The box shares
// boxenv's process group, so `kill -STOP 0` would otherwise stop boxenv.
//
// It sets no rule on files. Such a rule would forbid mounts, which the agents' own sandboxes need.
func scope() error {
	if !ScopesAbstractSockets() {
		return nil
	}

	attr := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL}
	size := unsafe.Sizeof(attr)
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), size, 0)
	if errno != 0 {
		return os.NewSyscallError("landlock_create_ruleset", errno)
	}
	defer unix.Close(int(ruleset))

	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_restrict_self", errno)
	}
	return nil
}
