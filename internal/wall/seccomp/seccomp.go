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
	// pivot_root, umount2 and, where it exists, umount.
	unmounts []uint32
}

var abis = map[string][]abi{
	"amd64": {
		{unix.AUDIT_ARCH_X86_64, 16, [...]uint32{248, 249, 250, 321, 175, 313, 176, 246, 304, 103}, []uint32{155, 166}},
		{unix.AUDIT_ARCH_I386, 54, [...]uint32{286, 287, 288, 357, 128, 350, 129, 283, 342, 103}, []uint32{217, 52, 22}},
	},
	"arm64": {
		{unix.AUDIT_ARCH_AARCH64, 29, [...]uint32{217, 218, 219, 280, 105, 273, 106, 104, 265, 116}, []uint32{41, 39}},
		{unix.AUDIT_ARCH_ARM, 54, [...]uint32{309, 310, 311, 386, 128, 379, 129, 347, 371, 103}, []uint32{218, 52}},
	},
}

// Offsets in the kernel's struct seccomp_data.
const (
	offsetNumber = 0
	offsetArch   = 4
	// The low half of the second argument: the kernel ignores the high half of an ioctl request.
	offsetRequest = 24
)

const (
	x32Bit  = 0x40000000
	allow   = unix.SECCOMP_RET_ALLOW
	refuse  = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	unknown = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
)

// Refusals returns the filter that refuses terminal injection and the kernel interfaces that no build needs.
func Refusals() ([]byte, error) { return assemble(abi.refusals) }

// Unmounts returns a filter that tells its listener of each call with which a
// process can get a mount namespace that lacks some of the box's mounts.
func Unmounts() ([]byte, error) { return assemble(abi.notices) }

func assemble(rules func(abi) []bpf.Instruction) ([]byte, error) {
	known, ok := abis[runtime.GOARCH]
	if !ok {
		return nil, fmt.Errorf("there is no seccomp filter for %s; amd64 and arm64 are supported", runtime.GOARCH)
	}
	raw, err := bpf.Assemble(program(known, rules))
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.NativeEndian, raw)
}

func program(known []abi, rulesOf func(abi) []bpf.Instruction) []bpf.Instruction {
	all := []bpf.Instruction{load(offsetArch)}
	for _, a := range known {
		rules := append(rulesOf(a), bpf.RetConstant{Val: allow})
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
		returnIf(allow, bpf.JumpNotEqual, a.ioctl),
		[]bpf.Instruction{load(offsetRequest)},
		returnIf(refuse, bpf.JumpEqual, unix.TIOCSTI, unix.TIOCLINUX),
	)
}

func (a abi) notices() []bpf.Instruction {
	return slices.Concat(
		[]bpf.Instruction{load(offsetNumber)},
		returnIf(unix.SECCOMP_RET_USER_NOTIF, bpf.JumpEqual, a.unmounts...),
		// These have one number in every ABI.
		returnIf(unix.SECCOMP_RET_USER_NOTIF, bpf.JumpEqual, unix.SYS_OPEN_TREE, unix.SYS_OPEN_TREE_ATTR, unix.SYS_MOVE_MOUNT, unix.SYS_FSMOUNT),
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
