package hostfs

import (
	"io/fs"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Inode identifies a file. It is stored, so its fields keep their names.
type Inode struct {
	Number uint64
	// Born is when the file was created, in Unix nanoseconds, or zero if the file system does not say.
	// It tells the file from a later one that gets the same number.
	Born int64
}

// Stamp is how boxenv tells that a file has changed. No box can choose its inode or its time. A folder's stamp
// changes when an entry comes or goes, and an absent file has the zero stamp. It is stored, so its fields keep their
// names.
type Stamp struct {
	Inode Inode
	Size  uint64
	// Changed is the inode's time of change (ctime), in Unix nanoseconds.
	Changed int64
}

// StampOf returns the stamp of what is at path, which may be a link.
func StampOf(path string) Stamp { return StampAt(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW) }

// StampOfTarget is like StampOf, but follows a link at path.
func StampOfTarget(path string) Stamp { return StampAt(unix.AT_FDCWD, path, 0) }

// StampAt returns the stamp of a path from an open folder. The flags are those of statx.
func StampAt(dir int, path string, flags int) Stamp {
	var stat unix.Statx_t
	if err := unix.Statx(dir, path, flags, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat); err != nil {
		return Stamp{}
	}
	return Stamp{
		Inode:   Inode{Number: stat.Ino, Born: unixNano(stat.Btime)},
		Size:    stat.Size,
		Changed: unixNano(stat.Ctime),
	}
}

func unixNano(t unix.StatxTimestamp) int64 { return t.Sec*int64(time.Second) + int64(t.Nsec) }

// StampFromInfo returns the stamp of a file that has been read with os.Stat or its kin. That gives no time of
// birth, so compare the result with other stamps by its Sum.
func StampFromInfo(info fs.FileInfo) Stamp {
	stat := info.Sys().(*syscall.Stat_t)
	return Stamp{Inode: Inode{Number: stat.Ino}, Size: uint64(stat.Size), Changed: stat.Ctim.Nano()}
}

// Sum returns a hash of the stamp without its time of birth, for lists that have one for each file of a tree.
// Sums are stored, so the formula cannot change.
func (s Stamp) Sum() uint64 {
	const fnvPrime = 1099511628211
	sum := s.Inode.Number
	sum = sum*fnvPrime ^ s.Size
	sum = sum*fnvPrime ^ uint64(s.Changed)
	return sum
}

// clockLag is how far the clock that dates files may be behind the real one. The kernel sets it only at each tick.
const clockLag = 10 * time.Millisecond

// Before reports whether the file last changed before t, by more than the file system's clock may lag. Only such a
// stamp, taken at t or later, is sure to differ after another change.
func (s Stamp) Before(t time.Time) bool {
	return time.Unix(0, s.Changed).Add(clockLag).Before(t)
}
