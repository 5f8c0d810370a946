package hostfs

import (
	"io/fs"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Inode tells one file from another that has its number.
type Inode struct {
	Number uint64
	Born   int64
}

// Stamp is how boxenv tells that a file has changed. No box can set any part of it.
// A folder's changes when an entry comes or goes, and that of nothing is zero. Stamps are stored.
type Stamp struct {
	Inode   Inode
	Size    uint64
	Changed int64
}

// StampAt returns the stamp of a path from an open folder. The flags are those of statx.
func StampAt(dir int, path string, flags int) Stamp {
	var stat unix.Statx_t
	if unix.Statx(dir, path, flags, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat) != nil {
		return Stamp{}
	}
	nanos := func(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }
	return Stamp{Inode{stat.Ino, nanos(stat.Btime)}, stat.Size, nanos(stat.Ctime)}
}

// StampOf does not follow a link at path.
func StampOf(path string) Stamp { return StampAt(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW) }

// StampOfTarget does.
func StampOfTarget(path string) Stamp { return StampAt(unix.AT_FDCWD, path, 0) }

// StampFromInfo has no time of birth to give, so compare it with other stamps by its Sum.
func StampFromInfo(info fs.FileInfo) Stamp {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return Stamp{Inode{Number: stat.Ino}, uint64(stat.Size), stat.Ctim.Nano()}
}

// Sum is the stamp in a quarter of the room.
func (s Stamp) Sum() uint64 {
	const prime = 1099511628211
	return ((s.Inode.Number*prime)^s.Size)*prime ^ uint64(s.Changed)
}

// Before reports a file that last changed before t, by more than the file system's clock may lag.
// Only such a stamp, taken from t on, is sure to differ after another change.
func (s Stamp) Before(t time.Time) bool {
	return time.Unix(0, s.Changed).Add(10 * time.Millisecond).Before(t)
}
