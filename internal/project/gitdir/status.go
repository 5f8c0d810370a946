package gitdir

import (
	"path/filepath"

	"boxenv/internal/base/hostfs"
)

// Operation names the merge, rebase or the like that is under way.
func (l Layout) Operation() string { return l.OperationIf(hostfs.Tree{}.Exists) }

// OperationIf is Operation for a repository whose files are elsewhere.
func (l Layout) OperationIf(exists func(path string) bool) string {
	for _, sign := range []struct{ file, name string }{
		{"rebase-merge", "rebase"}, {"rebase-apply/applying", "git am"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick or revert"},
		{"BISECT_LOG", "bisect"},
	} {
		if exists(filepath.Join(l.Dir, sign.file)) {
			return sign.name
		}
	}
	return ""
}
