package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"boxenv/internal/base/store"
)

const excludeFile = "info/exclude"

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
		if after != "" && before != "" && !strings.HasSuffix(before, "\n") {
			before += "\n"
		}
		return before + after
	})
}

func exclusion(name string) string { return "\n# Added by boxenv init:\n/" + name + "\n" }

func (l Layout) editExcludes(edit func(string) string) error {
	root, err := os.OpenRoot(l.Common)
	if err != nil {
		return err
	}
	defer root.Close()
	old, err := store.Read(root.OpenFile, excludeFile, 16<<20)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	edited := edit(string(old))
	if edited == string(old) {
		return nil
	}
	if err := root.MkdirAll(filepath.Dir(excludeFile), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(excludeFile, []byte(edited), 0o644, renameio.WithRoot(root))
}

// Ignores reports whether git would ignore a file at path.
func (r Repo) Ignores(ctx context.Context, path string) bool {
	return r.do(ctx, "", "check-ignore", "--quiet", "--", path) == nil
}
