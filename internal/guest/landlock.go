package guest

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// AbstractSocketsOpen is the warning for a kernel without ScopesAbstractSockets.
const AbstractSocketsOpen = "this kernel lacks Landlock ABI 6 (Linux 6.12), so a box can stop boxenv and its guard, and with an open " +
	"network can reach the host's abstract sockets, X11's among them"

// ScopesAbstractSockets reports whether the kernel can keep a box that shares
// the host's network from the host's abstract sockets, such as X11's. That takes Landlock ABI 6.
func ScopesAbstractSockets() bool {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && version >= 6
}

// scope restricts this thread alone. It handles no file access, so the agents' own sandboxes can still mount.
// It keeps signals in the box, where `kill -STOP 0` would otherwise reach boxenv through their common group.
func scope() error {
	if !ScopesAbstractSockets() {
		return nil
	}
	attr := unix.LandlockRulesetAttr{Scoped: unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return os.NewSyscallError("landlock_create_ruleset", errno)
	}
	defer unix.Close(int(ruleset))
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_restrict_self", errno)
	}
	return nil
}
