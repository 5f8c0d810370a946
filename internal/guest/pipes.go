package guest

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// NamedPipes sorts the descriptors that boxenv has inherited and that args name, as a shell's <(…) does. The pipes
// can go into a box. The others cannot: through one, a box could open the file anew, or leave by way of the folder.
//
// Call it before a box is made, since that marks every descriptor as close-on-exec.
func NamedPipes(args []string) (pipes, others []int) {
	for _, fd := range namedDescriptors(args) {
		if !isInherited(fd) {
			continue
		}
		if FileType(fd) == unix.S_IFIFO {
			pipes = append(pipes, fd)
		} else {
			others = append(others, fd)
		}
	}
	return pipes, others
}

// isInherited reports whether a descriptor is open and is not boxenv's own. Go opens all of those as close-on-exec.
func isInherited(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0
}

// FileType returns what a descriptor is, such as S_IFIFO or S_IFDIR. It returns 0 for one that is not open.
func FileType(fd int) uint32 {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return 0
	}
	return stat.Mode & unix.S_IFMT
}

// namedDescriptors returns the descriptors above 2 whose paths appear anywhere in args, as in --config=/dev/fd/63.
func namedDescriptors(args []string) []int {
	var fds []int
	for _, arg := range args {
		fds = append(fds, descriptorsAfter("/dev/fd/", arg)...)
		fds = append(fds, descriptorsAfter("/proc/self/fd/", arg)...)
	}
	slices.Sort(fds)
	return slices.Compact(fds)
}

// descriptorsAfter returns the numbers above 2 that follow folder in arg.
func descriptorsAfter(folder, arg string) []int {
	var fds []int
	for _, rest := range strings.Split(arg, folder)[1:] {
		afterDigits := strings.TrimLeft(rest, "0123456789")
		digits := strings.TrimSuffix(rest, afterDigits)

		fd, err := strconv.ParseInt(digits, 10, 32)
		if err == nil && int(fd) > unix.Stderr {
			fds = append(fds, int(fd))
		}
	}
	return fds
}

// descriptors returns the command's table of descriptors: the user's three streams, and each of pipes at the number
// that numbers gives it.
func descriptors(numbers []int, pipes []*os.File) []uintptr {
	// syscall.ForkExec closes a descriptor that has this value.
	const closed = ^uintptr(0)

	table := []uintptr{0, 1, stderrFD}
	for i, number := range numbers {
		for len(table) <= number {
			table = append(table, closed)
		}
		table[number] = pipes[i].Fd()
	}
	return table
}
