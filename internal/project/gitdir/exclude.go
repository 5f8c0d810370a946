package gitdir

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"boxenv/internal/base/store"
)

// maxExcludes is the size of the largest info/exclude that is edited.
const maxExcludes = 16 << 20

// Exclude makes git ignore name at the root of the work tree, without changing a tracked file.
func (l Layout) Exclude(name string) error {
	return l.editExcludes(func(old string) string {
		if strings.Contains(old, exclusion(name)) {
			return old
		}
		return old + exclusion(name)
	})
}

// Unexclude undoes Exclude.
func (l Layout) Unexclude(name string) error {
	return l.editExcludes(func(old string) string {
		before, after, _ := strings.Cut(old, exclusion(name))
		// If the user's last line had no end, the exclusion has supplied it. The lines after it still need that.
		if before != "" && after != "" && !strings.HasSuffix(before, "\n") {
			before += "\n"
		}
		return before + after
	})
}

func exclusion(name string) string { return "\n# Added by boxenv init:\n/" + name + "\n" }

// editExcludes replaces the text of info/exclude with what edit makes of it. It writes nothing if that is the same.
func (l Layout) editExcludes(edit func(string) string) error {
	return store.Under(l.Common, "info/exclude", func(root *os.Root, path string) error {
		old, err := store.Read(root.OpenFile, path, maxExcludes)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}

		edited := edit(string(old))
		if edited == string(old) {
			return nil
		}

		if err := root.MkdirAll("info", 0o755); err != nil {
			return err
		}
		return store.WriteIn(root, path, []byte(edited), 0o644)
	})
}
