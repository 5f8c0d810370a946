package gitinspect

import (
	"os"
	"path/filepath"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

// EachIndexed visits the files of the index, each with a test of whether it is the very one that git has read.
// Git itself goes by whole seconds, or with core.trustCtime off, by times that anybody can set.
func EachIndexed(f gitfacts.Facts, visit func(path []byte, is func(hostfs.Stamp) bool)) {
	index, _ := store.Read(os.OpenFile, filepath.Join(f.Layout.Dir, "index"), 1<<30) // Then it vouches for none.
	gitindex.EachStat(index, f.Config.IndexFormat(), visit)
}
