package bubblewrap

import "boxenv/bwrap"

const dockerFix = "start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined " +
	"--security-opt systempaths=unconfined`"

// setupHint tells the user what to do about a bubblewrap that could not make a box.
func setupHint(cause bwrap.Cause) string {
	switch cause {
	case bwrap.AppArmor:
		return "AppArmor denies bubblewrap user namespaces, as on Ubuntu 24.04; as root, put " +
			"`abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` " +
			"in /etc/apparmor.d/bwrap and run `apparmor_parser -r /etc/apparmor.d/bwrap`"
	case bwrap.Container:
		return "this looks like Docker; " + dockerFix
	case bwrap.NoUserNamespaces:
		return "user namespaces are off; set the sysctls user.max_user_namespaces=15000 and, where it exists, " +
			"kernel.unprivileged_userns_clone=1; in Docker, " + dockerFix
	case bwrap.UnknownCause:
	}
	return "`boxenv doctor` checks what a box needs"
}
