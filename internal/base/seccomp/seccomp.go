// Package seccomp holds the system call filters of a box.
package seccomp

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// abi is one way of making system calls. A 64-bit process can use its 32-bit
// sibling's numbers too, so each needs its own table.
type abi struct {
	arch  uint32
	ioctl uint32
	// In order: add_key, request_key, keyctl, bpf, init_module, finit_module,
	// delete_module, kexec_load, open_by_handle_at, syslog.
	refused [10]uint32
	unshare uint32
	socket  uint32
	// socketcall is zero where the ABI has none.
	socketcall uint32
}

var abis = map[string][]abi{
	"amd64": {
		{unix.AUDIT_ARCH_X86_64, 16, [...]uint32{248, 249, 250, 321, 175, 313, 176, 246, 304, 103}, 272, 41, 0},
		{unix.AUDIT_ARCH_I386, 54, [...]uint32{286, 287, 288, 357, 128, 350, 129, 283, 342, 103}, 310, 359, 102},
	},
	"arm64": {
		{unix.AUDIT_ARCH_AARCH64, 29, [...]uint32{217, 218, 219, 280, 105, 273, 106, 104, 265, 116}, 97, 198, 0},
		{unix.AUDIT_ARCH_ARM, 54, [...]uint32{309, 310, 311, 386, 128, 379, 129, 347, 371, 103}, 337, 281, 0},
	},
}

// Offsets in the kernel's struct seccomp_data.
const (
	offsetNumber = 0
	offsetArch   = 4
	// The low half of each argument. The kernel ignores or refuses the high half of those that are read here.
	offsetFirst, offsetSecond, offsetThird = 16, 24, 32
)

const (
	x32Bit  = 0x40000000
	allow   = unix.SECCOMP_RET_ALLOW
	refuse  = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	invalid = unix.SECCOMP_RET_ERRNO | uint32(unix.EINVAL)
	unknown = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
)

// The flags with which Linux 7 makes a mount namespace that is no copy of the caller's.
const (
	openTreeNamespace = 2
	fsmountNamespace  = 2
	unshareEmpty      = 0x100000
)

// makeSocket is the first argument with which socketcall stands for socket.
const makeSocket = 1

// Refusals returns the filter that refuses terminal injection, the kernel interfaces that no build needs, a mount
// namespace from which a box's protected paths could be renamed, and sockets to a virtual machine's host.
func Refusals() ([]byte, error) {
	known, ok := abis[runtime.GOARCH]
	if !ok {
		return nil, fmt.Errorf("there is no seccomp filter for %s; amd64 and arm64 are supported", runtime.GOARCH)
	}
	raw, err := bpf.Assemble(program(known))
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.NativeEndian, raw)
}

func program(known []abi) []bpf.Instruction {
	all := []bpf.Instruction{load(offsetArch)}
	for _, a := range known {
		rules := append(a.refusals(), bpf.RetConstant{Val: allow})
		all = append(all, bpf.JumpIf{Cond: bpf.JumpEqual, Val: a.arch, SkipFalse: uint8(len(rules))})
		all = append(all, rules...)
	}
	return append(all, bpf.RetConstant{Val: unknown})
}

func (a abi) refusals() []bpf.Instruction {
	return slices.Concat(
		[]bpf.Instruction{load(offsetNumber)},
		returnIf(unknown, bpf.JumpGreaterOrEqual, x32Bit),
		returnIf(refuse, bpf.JumpEqual, a.refused[:]...),
		// No filter can read clone3's flags. Programs fall back on clone, as in Docker.
		returnIf(unknown, bpf.JumpEqual, unix.SYS_CLONE3),
		refuseFlag(a.unshare, offsetFirst, unshareEmpty),
		a.refuseVsock(),
		// These have one number in every ABI.
		refuseFlag(unix.SYS_OPEN_TREE, offsetThird, openTreeNamespace),
		refuseFlag(unix.SYS_OPEN_TREE_ATTR, offsetThird, openTreeNamespace),
		refuseFlag(unix.SYS_FSMOUNT, offsetSecond, fsmountNamespace),
		returnIf(allow, bpf.JumpNotEqual, a.ioctl),
		[]bpf.Instruction{load(offsetSecond)},
		returnIf(refuse, bpf.JumpEqual, unix.TIOCSTI, unix.TIOCLINUX),
	)
}

func returnIf(result uint32, test bpf.JumpTest, values ...uint32) []bpf.Instruction {
	var rules []bpf.Instruction
	for _, value := range values {
		rules = append(rules, bpf.JumpIf{Cond: test, Val: value, SkipFalse: 1}, bpf.RetConstant{Val: result})
	}
	return rules
}

func load(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }

// refuseVsock refuses the one family of sockets that no network namespace confines. As in Docker, io_uring is absent:
// it makes sockets past any filter. So would socketcall, whose arguments lie in memory.
func (a abi) refuseVsock() []bpf.Instruction {
	rules := slices.Concat(
		onArgument(a.socket, offsetFirst, returnIf(refuse, bpf.JumpEqual, unix.AF_VSOCK)),
		returnIf(unknown, bpf.JumpEqual, unix.SYS_IO_URING_SETUP),
	)
	if a.socketcall != 0 {
		rules = append(rules, onArgument(a.socketcall, offsetFirst, returnIf(unknown, bpf.JumpEqual, makeSocket))...)
	}
	return rules
}

// refuseFlag answers as a kernel does that lacks the flag.
func refuseFlag(call, offset, flag uint32) []bpf.Instruction {
	return onArgument(call, offset, returnIf(invalid, bpf.JumpBitsSet, flag))
}

// onArgument allows a call unless one of tests, which see the argument at offset, returns first.
func onArgument(call, offset uint32, tests []bpf.Instruction) []bpf.Instruction {
	rules := slices.Concat([]bpf.Instruction{load(offset)}, tests, []bpf.Instruction{bpf.RetConstant{Val: allow}})
	return append([]bpf.Instruction{bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: uint8(len(rules))}}, rules...)
}
