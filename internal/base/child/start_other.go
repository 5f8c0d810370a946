//go:build !amd64 && !arm64

package child

import "golang.org/x/sys/unix"

// startChild fails. No box gets this far, for want of a seccomp filter.
func startChild(*call, uintptr) int { return -int(unix.ENOSYS) }
