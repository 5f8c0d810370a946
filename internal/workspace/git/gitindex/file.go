package gitindex

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"boxenv/internal/base/store"
)

// MaxFile is the size of the largest index file that is read.
const MaxFile = 1 << 30

// Read returns the bytes of the index in the git folder dir.
func Read(dir string) ([]byte, error) {
	return store.Read(os.OpenFile, filepath.Join(dir, "index"), MaxFile)
}

// List returns the entries that `git ls-files` would list for an index file. It reports false, and leaves the job to
// git, unless the file is a plain list in which no entry has a flag or a conflict.
func List(file []byte, hashName string) (Index, bool) {
	const usualEntry = 80

	index := make(Index, 0, len(file)/usualEntry)
	allOrdinary := true
	err := eachPlainEntry(file, IndexFormat{Hash: hashName}, func(raw rawEntry) {
		mode := modeName(raw.statField(modeAt))
		if mode == "" || raw.flagBits()&^nameLengthMask != 0 {
			allOrdinary = false
		}
		hash := hex.EncodeToString(raw.hash)
		index = append(index, Entry{Tag: TagPlain, Stage: Merged, Mode: mode, Hash: hash, Path: string(raw.name)})
	})
	if err != nil || !allOrdinary {
		return nil, false
	}
	return index, true
}

// modeName returns the Mode of an Entry for a mode in the file, or "" if git does not write that mode.
func modeName(mode uint32) string {
	switch filemode.FileMode(mode) { //nolint:exhaustive // The other modes belong to trees, and to old versions of git.
	case filemode.Regular:
		return ModeFile
	case filemode.Executable:
		return ModeProgram
	case filemode.Symlink:
		return ModeSymlink
	case filemode.Submodule:
		return ModeSubmodule
	default:
		return ""
	}
}

// NeedsRewriting reports an index file whose entries can all be read only after git has made it plain. See ErrNotPlain.
func NeedsRewriting(file []byte, format IndexFormat) bool {
	err := eachPlainEntry(file, format, func(rawEntry) {})
	return errors.Is(err, ErrNotPlain)
}

// Stat is what git noted of a file when it last read that file. Git keeps only the low 32 bits of each number.
type Stat struct {
	// Changed is the file's ctime in nanoseconds, as in a hostfs.Stamp.
	Changed     int64
	Inode, Size uint32
}

// EachStat visits the path and the Stat of each entry in an index file, as far as the file can be read.
// It does not see the entries in the shared half of a split index. The path is valid only during the call.
func EachStat(file []byte, format IndexFormat, visit func(path []byte, stat Stat)) {
	// An error only ends the visits. Callers know nothing of the files that they were not shown.
	_, _ = eachEntry(file, format, func(raw rawEntry) {
		changed := time.Unix(int64(raw.statField(ctimeSecondsAt)), int64(raw.statField(ctimeNanosAt)))
		visit(raw.name, Stat{Changed: changed.UnixNano(), Inode: raw.statField(inodeAt), Size: raw.statField(sizeAt)})
	})
}

// MarkLinks sets the assume-unchanged flag of each link to another repository to what mark returns for it.
// `git status` does not enter a repository whose link has that flag. MarkLinks changes the bytes of file in place,
// and only those of the flags and the checksum.
func MarkLinks(file []byte, format IndexFormat, mark func(path string, marked bool) bool) error {
	// Git tells a link by the type in its mode, whatever the other bits are.
	const typeMask = 0o170000

	changed := false
	err := eachPlainEntry(file, format, func(entry rawEntry) {
		isLink := filemode.FileMode(entry.statField(modeAt)&typeMask) == filemode.Submodule
		if !isLink || len(entry.name) == 0 {
			return
		}

		marked := entry.flagBits()&assumedFlag != 0
		if mark(string(entry.name), marked) != marked {
			binary.BigEndian.PutUint16(entry.flags, entry.flagBits()^assumedFlag)
			changed = true
		}
	})
	if err != nil {
		return err
	}

	if changed {
		sum := checksum(file, format)
		copy(file[len(file)-len(sum):], sum)
	}
	return nil
}

// checksum returns the hash with which an index file has to end, which is that of all its other bytes.
func checksum(file []byte, format IndexFormat) []byte {
	sum := format.newHash()
	bodySize := max(len(file)-sum.Size(), 0)
	sum.Write(file[:bodySize])
	return sum.Sum(nil)
}

// IsSharedIndex reports the shared half of a split index. Such a file is named for its checksum, so no other content
// can have its name.
func IsSharedIndex(name string, content []byte) bool {
	for _, hashName := range []string{"sha1", "sha256"} {
		if name == "sharedindex."+hex.EncodeToString(checksum(content, IndexFormat{Hash: hashName})) {
			return true
		}
	}
	return false
}
