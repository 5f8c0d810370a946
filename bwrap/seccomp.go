package bwrap

import (
	"encoding/binary"
	"fmt"
	"runtime"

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
}

var abis = map[string][]abi{
	"amd64": {
		{unix.AUDIT_ARCH_X86_64, 16, [...]uint32{248, 249, 250, 321, 175, 313, 176, 246, 304, 103}},
		{unix.AUDIT_ARCH_I386, 54, [...]uint32{286, 287, 288, 357, 128, 350, 129, 283, 342, 103}},
	},
	"arm64": {
		{unix.AUDIT_ARCH_AARCH64, 29, [...]uint32{217, 218, 219, 280, 105, 273, 106, 104, 265, 116}},
		{unix.AUDIT_ARCH_ARM, 54, [...]uint32{309, 310, 311, 386, 128, 379, 129, 347, 371, 103}},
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

func seccompFilter() ([]byte, error) {
	known, ok := abis[runtime.GOARCH]
	if !ok {
		return nil, fmt.Errorf("there is no seccomp filter for %s; amd64 and arm64 are supported", runtime.GOARCH)
	}
	raw, err := bpf.Assemble(seccompProgram(known))
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.NativeEndian, raw)
}

func seccompProgram(known []abi) []bpf.Instruction {
	program := []bpf.Instruction{load(offsetArch)}
	for _, a := range known {
		rules := a.rules()
		program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: a.arch, SkipFalse: uint8(len(rules))})
		program = append(program, rules...)
	}
	return append(program, bpf.RetConstant{Val: unknown})
}

func (a abi) rules() []bpf.Instruction {
	rules := []bpf.Instruction{load(offsetNumber)}
	returnIf := func(test bpf.JumpTest, value, result uint32) {
		rules = append(rules, bpf.JumpIf{Cond: test, Val: value, SkipFalse: 1}, bpf.RetConstant{Val: result})
	}
	returnIf(bpf.JumpGreaterOrEqual, x32Bit, unknown)
	for _, number := range a.refused {
		returnIf(bpf.JumpEqual, number, refuse)
	}
	returnIf(bpf.JumpNotEqual, a.ioctl, allow)
	rules = append(rules, load(offsetRequest))
	returnIf(bpf.JumpEqual, unix.TIOCSTI, refuse)
	returnIf(bpf.JumpEqual, unix.TIOCLINUX, refuse)
	return append(rules, bpf.RetConstant{Val: allow})
}

func load(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }
