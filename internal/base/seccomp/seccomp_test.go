package seccomp

import (
	"encoding/binary"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// decide runs the filter on one call, all of whose arguments are request. The virtual machine loads big-endian words,
// where the kernel loads native ones.
func decide(t *testing.T, goarch string, arch, number, request uint32) uint32 {
	t.Helper()
	machine, err := bpf.NewVM(program(abis[goarch]))
	if err != nil {
		t.Fatal(err)
	}
	data := make([]byte, 64)
	binary.BigEndian.PutUint32(data[offsetNumber:], number)
	binary.BigEndian.PutUint32(data[offsetArch:], arch)
	for _, offset := range []int{offsetFirst, offsetSecond, offsetThird} {
		binary.BigEndian.PutUint32(data[offset:], request)
	}
	result, err := machine.Run(data)
	if err != nil {
		t.Fatal(err)
	}
	return uint32(result)
}

func TestFilterAppliesToEveryABI(t *testing.T) {
	for _, c := range []struct {
		goarch                                                 string
		arch, ioctl, keyctl, bpf, finitModule, ptrace, unshare uint32
	}{
		{"amd64", unix.AUDIT_ARCH_X86_64, 16, 250, 321, 313, 101, 272},
		{"amd64", unix.AUDIT_ARCH_I386, 54, 288, 357, 350, 26, 310},
		{"arm64", unix.AUDIT_ARCH_AARCH64, 29, 219, 280, 273, 117, 97},
		{"arm64", unix.AUDIT_ARCH_ARM, 54, 311, 386, 379, 26, 337},
	} {
		for _, call := range []struct{ number, request, want uint32 }{
			{c.keyctl, 0, refuse}, {c.bpf, 0, refuse}, {c.finitModule, 0, refuse},
			{c.ioctl, unix.TIOCSTI, refuse}, {c.ioctl, unix.TIOCLINUX, refuse},
			{c.ioctl, unix.TIOCGWINSZ, allow}, {c.ptrace, unix.TIOCSTI, allow},
			{c.unshare, unix.CLONE_NEWNS, allow}, {c.unshare, unix.CLONE_NEWNS | unshareEmpty, invalid},
			{unix.SYS_CLONE3, 0, unknown},
			{unix.SYS_OPEN_TREE, unix.OPEN_TREE_CLONE, allow}, {unix.SYS_OPEN_TREE, openTreeNamespace, invalid},
			{unix.SYS_OPEN_TREE_ATTR, openTreeNamespace, invalid}, {unix.SYS_FSMOUNT, fsmountNamespace, invalid},
			{x32Bit | 514, unix.TIOCSTI, unknown},
		} {
			if got := decide(t, c.goarch, c.arch, call.number, call.request); got != call.want {
				t.Errorf("arch %#x, call %d, request %#x: got %#x, want %#x",
					c.arch, call.number, call.request, got, call.want)
			}
		}
		if got := decide(t, c.goarch, unix.AUDIT_ARCH_RISCV64, 0, 0); got != unknown {
			t.Errorf("a foreign architecture got %#x", got)
		}
	}
}

func TestNoABIMakesAVsock(t *testing.T) {
	const socketcall, connect = 102, 3
	for _, c := range []struct {
		goarch       string
		arch, socket uint32
		// multiplexed is the verdict on call number 102 when its first argument is 1.
		multiplexed uint32
	}{
		{"amd64", unix.AUDIT_ARCH_X86_64, 41, allow},
		{"amd64", unix.AUDIT_ARCH_I386, 359, unknown},
		{"arm64", unix.AUDIT_ARCH_AARCH64, 198, allow},
		{"arm64", unix.AUDIT_ARCH_ARM, 281, allow},
	} {
		for _, call := range []struct{ number, first, want uint32 }{
			{c.socket, unix.AF_VSOCK, refuse},
			{c.socket, unix.AF_UNIX, allow}, {c.socket, unix.AF_INET, allow},
			{c.socket, unix.AF_INET6, allow}, {c.socket, unix.AF_NETLINK, allow},
			{unix.SYS_IO_URING_SETUP, 8, unknown},
			{socketcall, makeSocket, c.multiplexed}, {socketcall, connect, allow},
		} {
			if got := decide(t, c.goarch, c.arch, call.number, call.first); got != call.want {
				t.Errorf("arch %#x, call %d, argument %d: got %#x, want %#x",
					c.arch, call.number, call.first, got, call.want)
			}
		}
	}
}
