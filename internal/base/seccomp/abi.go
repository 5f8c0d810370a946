package seccomp

import "golang.org/x/sys/unix"

// abi is one way of making system calls, with its numbers for those that the filter tests.
type abi struct {
	// arch is how the kernel names the ABI to a filter.
	arch uint32

	// These calls are refused only with certain arguments. socketcall is zero where the ABI has none.
	ioctl, unshare, socket, socketcall uint32

	// These calls reach the kernel's keyrings, which no namespace separates from the user's.
	addKey, requestKey, keyctl uint32
	// These calls load code into the kernel, or remove it.
	bpf, initModule, finitModule, deleteModule, kexecLoad uint32
	// openByHandleAt opens a file without a path, and so past any mount. syslog reads the kernel's log.
	openByHandleAt, syslog uint32
}

// refused lists the calls that are refused whatever their arguments.
func (a abi) refused() []uint32 {
	return []uint32{
		a.addKey, a.requestKey, a.keyctl,
		a.bpf, a.initModule, a.finitModule, a.deleteModule, a.kexecLoad,
		a.openByHandleAt, a.syslog,
	}
}

// abis lists the ABIs that a process can use on each of Go's architectures. A 64-bit process can make calls by the
// numbers of its 32-bit sibling too.
var abis = map[string][]abi{
	"amd64": {amd64, i386},
	"arm64": {arm64, arm},
}

var amd64 = abi{
	arch:           unix.AUDIT_ARCH_X86_64,
	ioctl:          16,
	unshare:        272,
	socket:         41,
	addKey:         248,
	requestKey:     249,
	keyctl:         250,
	bpf:            321,
	initModule:     175,
	finitModule:    313,
	deleteModule:   176,
	kexecLoad:      246,
	openByHandleAt: 304,
	syslog:         103,
}

var i386 = abi{
	arch:           unix.AUDIT_ARCH_I386,
	ioctl:          54,
	unshare:        310,
	socket:         359,
	socketcall:     102,
	addKey:         286,
	requestKey:     287,
	keyctl:         288,
	bpf:            357,
	initModule:     128,
	finitModule:    350,
	deleteModule:   129,
	kexecLoad:      283,
	openByHandleAt: 342,
	syslog:         103,
}

var arm64 = abi{
	arch:           unix.AUDIT_ARCH_AARCH64,
	ioctl:          29,
	unshare:        97,
	socket:         198,
	addKey:         217,
	requestKey:     218,
	keyctl:         219,
	bpf:            280,
	initModule:     105,
	finitModule:    273,
	deleteModule:   106,
	kexecLoad:      104,
	openByHandleAt: 265,
	syslog:         116,
}

var arm = abi{
	arch:           unix.AUDIT_ARCH_ARM,
	ioctl:          54,
	unshare:        337,
	socket:         281,
	addKey:         309,
	requestKey:     310,
	keyctl:         311,
	bpf:            386,
	initModule:     128,
	finitModule:    379,
	deleteModule:   129,
	kexecLoad:      347,
	openByHandleAt: 371,
	syslog:         103,
}
