//go:build !amd64 && !arm64

package child

import "golang.org/x/sys/unix"

// startChild always fails here. No box gets as far as needing it, because there is no seccomp filter either.
func startChild(*call, uintptr) int {
	return -int(unix.ENOSYS)
}
