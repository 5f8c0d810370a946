package bwrap

import "strings"

// Cause is why bubblewrap could not make a sandbox.
type Cause int

// These are the causes that SetupError recognises.
const (
	// UnknownCause stands for a failure that has none of the causes below.
	UnknownCause Cause = iota
	// AppArmor is Ubuntu's restriction of user namespaces.
	AppArmor
	// Container is Docker's default profile, or its masked /proc.
	Container
	// NoUserNamespaces means that a sysctl has turned them off, or that a container's seccomp profile refuses them.
	NoUserNamespaces
)

// signs lists what bubblewrap prints for each cause. It has no other way of saying why it has failed.
var signs = []struct {
	text  string
	cause Cause
}{
	{"setting up uid map: Permission denied", AppArmor},
	{"Failed RTM_NEWADDR", AppArmor},
	{"mount proc", Container},
	{"Failed to make / slave", Container},
	{"pivot_root", Container},
	{"new namespace", NoUserNamespaces},
}

// SetupError reports that bubblewrap ended before its command ran. The caller makes it, from what bubblewrap printed.
type SetupError struct {
	// Output is bubblewrap's standard error.
	Output string
}

func (e *SetupError) Error() string {
	return "the box could not be made: " + strings.TrimSpace(e.Output)
}

// Cause recognises the failure from bubblewrap's message.
func (e *SetupError) Cause() Cause {
	for _, sign := range signs {
		if strings.Contains(e.Output, sign.text) {
			return sign.cause
		}
	}
	return UnknownCause
}
