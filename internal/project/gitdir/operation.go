package gitdir

import "path/filepath"

// operations lists the files by which git notes that an operation is under way. The first that exists decides.
var operations = []struct{ file, name string }{
	{"rebase-merge", "rebase"},
	{"rebase-apply/applying", "git am"},
	{"rebase-apply", "rebase"},
	{"MERGE_HEAD", "merge"},
	{"CHERRY_PICK_HEAD", "cherry-pick"},
	{"REVERT_HEAD", "revert"},
	{"sequencer", "cherry-pick or revert"},
	{"BISECT_LOG", "bisect"},
}

// Operation names the merge, rebase or the like that is under way, or returns "" if there is none.
func (l Layout) Operation() string { return l.OperationIf(exists) }

// OperationIf is like Operation for a repository whose files are elsewhere, such as in a draft or a checkpoint.
// It asks hasFile in place of the disk.
func (l Layout) OperationIf(hasFile func(path string) bool) string {
	for _, operation := range operations {
		if hasFile(filepath.Join(l.Dir, operation.file)) {
			return operation.name
		}
	}
	return ""
}
