//go:build amd64 || arm64

package child

// startChild starts a process that makes a list of calls, and exits at its end or at the first that fails. It shares this
// one's memory, since a copy would cost more than the calls. So it is written in assembly, and uses no stack.
// The result is its ID, or an errno below zero.
func startChild(first *call, flags uintptr) int
