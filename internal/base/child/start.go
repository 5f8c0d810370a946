//go:build amd64 || arm64

package child

// startChild starts a process with clone(2) and flags. That process makes the list of calls that begins with first,
// and exits at the list's end or at the first call that fails. It shares this one's memory, and so this thread's
// stack, which it therefore never touches.
//
// The result is the process's ID, or an error's number below zero.
func startChild(first *call, flags uintptr) int
