package guest

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// NamedPipes returns the pipes that boxenv has inherited and that args name, as a shell's <(…) does, and the named
// descriptors that are no pipes. Through one of those, a box could open the file anew, or leave by way of the folder.
// Call it before a box is made, which marks every descriptor as boxenv's own.
func NamedPipes(args []string) (pipes, others []int) {
	for _, fd := range namedDescriptors(args) {
		var stat unix.Stat_t
		switch flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); {
		case err != nil || flags&unix.FD_CLOEXEC != 0:
		case unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFIFO:
			pipes = append(pipes, fd)
		default:
			others = append(others, fd)
		}
	}
	return pipes, others
}

// namedDescriptors returns those above 2 whose paths are anywhere in args, as in --config=/dev/fd/63.
func namedDescriptors(args []string) (fds []int) {
	for _, arg := range args {
		for _, folder := range []string{"/dev/fd/", "/proc/self/fd/"} {
			for _, rest := range strings.Split(arg, folder)[1:] {
				digits := strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789"))
				if fd, err := strconv.ParseInt(digits, 10, 32); err == nil && fd > 2 {
					fds = append(fds, int(fd))
				}
			}
		}
	}
	slices.Sort(fds)
	return slices.Compact(fds)
}

// descriptors returns the command's, with each of pipes at its number.
func descriptors(numbers []int, pipes []*os.File) []uintptr {
	const closed = ^uintptr(0)
	all := []uintptr{0, 1, stderrFD}
	for i, number := range numbers {
		for len(all) <= number {
			all = append(all, closed)
		}
		all[number] = pipes[i].Fd()
	}
	return all
}
