// Package seccomp builds the system call filter of a box. It defends the boundary to the kernel and to the user's
// terminal. The filter allows every call apart from those that would lead out of a box, or that no build needs.
package seccomp

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// These are offsets in the kernel's struct seccomp_data. Those of the arguments are of each one's low half. The kernel
// ignores or refuses the high half of every argument that is tested here.
const (
	offsetNumber = 0
	offsetArch   = 4
	offsetFirst  = 16
	offsetSecond = 24
	offsetThird  = 32
)

// These are the filter's verdicts.
const (
	allow  = unix.SECCOMP_RET_ALLOW
	refuse = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	// invalid is the answer of a kernel that lacks a flag, and unknown that of one which lacks a call. Programs are
	// ready for both, and fall back on something older.
	invalid = unix.SECCOMP_RET_ERRNO | uint32(unix.EINVAL)
	unknown = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
)

// With these flags, Linux 7 makes a mount namespace that is not a copy of the caller's. A box's protected paths are
// no mount points there, and so could be renamed.
const (
	openTreeNamespace = 2
	fsmountNamespace  = 2
	unshareEmpty      = 0x100000
)

const (
	// x32Bit marks the calls of the x32 ABI, which shares its architecture's number with amd64.
	x32Bit = 0x40000000
	// makeSocket is the first argument with which socketcall stands for socket.
	makeSocket = 1
)

// Refusals returns the filter, in the form that bubblewrap reads. It refuses the injection of keystrokes into the
// terminal, the kernel interfaces that no build needs, a mount namespace from which a box's protected paths could be
// renamed, and sockets to a virtual machine's host.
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

// program applies the rules of the ABI through which a call is made. It knows no call of any other ABI.
func program(known []abi) []bpf.Instruction {
	all := load(offsetArch)
	for _, a := range known {
		all = append(all, ifEqual(a.arch, a.rules())...)
	}
	return append(all, bpf.RetConstant{Val: unknown})
}

// rules returns a verdict on any call of an ABI.
func (a abi) rules() []bpf.Instruction {
	return slices.Concat(
		load(offsetNumber),
		returnIf(unknown, bpf.JumpGreaterOrEqual, x32Bit),
		returnIf(refuse, bpf.JumpEqual, a.refused()...),

		// The flags of clone3 lie in memory, which no filter can read. Programs fall back on clone, as in Docker.
		returnIf(unknown, bpf.JumpEqual, unix.SYS_CLONE3),
		refuseFlag(a.unshare, offsetFirst, unshareEmpty),
		a.refuseVsock(),

		// Like clone3, these calls are new enough to have the same number in every ABI.
		refuseFlag(unix.SYS_OPEN_TREE, offsetThird, openTreeNamespace),
		refuseFlag(unix.SYS_OPEN_TREE_ATTR, offsetThird, openTreeNamespace),
		refuseFlag(unix.SYS_FSMOUNT, offsetSecond, fsmountNamespace),

		// With either of these two requests, a box could type a command into the user's shell.
		returnIf(allow, bpf.JumpNotEqual, a.ioctl),
		load(offsetSecond),
		returnIf(refuse, bpf.JumpEqual, unix.TIOCSTI, unix.TIOCLINUX),

		[]bpf.Instruction{bpf.RetConstant{Val: allow}},
	)
}

// refuseVsock refuses the one family of sockets that no network namespace confines.
func (a abi) refuseVsock() []bpf.Instruction {
	rules := slices.Concat(
		onArgument(a.socket, offsetFirst, returnIf(refuse, bpf.JumpEqual, unix.AF_VSOCK)),
		// A ring makes sockets past any filter, so io_uring is absent, as it is in Docker.
		returnIf(unknown, bpf.JumpEqual, unix.SYS_IO_URING_SETUP),
	)
	if a.socketcall == 0 {
		return rules
	}

	// The family that socketcall is given lies in memory, so it may make no socket at all.
	return append(rules, onArgument(a.socketcall, offsetFirst, returnIf(unknown, bpf.JumpEqual, makeSocket))...)
}

// refuseFlag answers a call that has a flag in the argument at offset as a kernel does that lacks the flag.
func refuseFlag(call, offset, flag uint32) []bpf.Instruction {
	return onArgument(call, offset, returnIf(invalid, bpf.JumpBitsSet, flag))
}

// onArgument gives the verdict on one call. It is allowed unless one of tests, which see the argument at offset,
// returns first.
func onArgument(call, offset uint32, tests []bpf.Instruction) []bpf.Instruction {
	rules := slices.Concat(load(offset), tests, []bpf.Instruction{bpf.RetConstant{Val: allow}})
	return ifEqual(call, rules)
}

// load reads the word at an offset of the call's data. The tests that follow see that word.
func load(offset uint32) []bpf.Instruction {
	return []bpf.Instruction{bpf.LoadAbsolute{Off: offset, Size: 4}}
}

// ifEqual runs rules if the loaded word is value, and otherwise skips them. They must end in a verdict.
func ifEqual(value uint32, rules []bpf.Instruction) []bpf.Instruction {
	jump := bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipFalse: uint8(len(rules))}
	return append([]bpf.Instruction{jump}, rules...)
}

// returnIf gives a verdict if the loaded word passes a test against any of values.
func returnIf(verdict uint32, test bpf.JumpTest, values ...uint32) []bpf.Instruction {
	var rules []bpf.Instruction
	for _, value := range values {
		rules = append(rules, bpf.JumpIf{Cond: test, Val: value, SkipFalse: 1}, bpf.RetConstant{Val: verdict})
	}
	return rules
}
