package enrol

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"boxenv/envrc"
	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/host/boundary"
	"boxenv/internal/session"
)

// Envrc is a work tree's .envrc as it was found.
type Envrc struct {
	// Content is empty if there is no such file.
	Content string
	// Allowed is set if the user has approved of Content with `direnv allow`.
	Allowed bool

	root   string
	exists bool
	direnv envrc.Direnv
}

// ReadEnvrc reads the .envrc in root, and asks direnv whether it is allowed. The file need not exist.
func ReadEnvrc(ctx context.Context, s *session.Session, root string) (Envrc, error) {
	direnv, err := s.FindProgram(s.HostSearch(), "direnv")
	if err != nil {
		return Envrc{}, err
	}
	file := Envrc{root: root, direnv: envrc.Direnv(direnv)}
	if _, err := os.Lstat(file.path()); errors.Is(err, fs.ErrNotExist) {
		return file, nil
	}

	data, err := store.Read(os.OpenFile, file.path(), text.MaxFile)
	if err != nil {
		return Envrc{}, err
	}
	file.Content = string(data)
	file.exists = true

	file.Allowed, err = file.direnv.Allowed(ctx, root)
	return file, err
}

func (f Envrc) path() string { return filepath.Join(f.root, envrc.FileName) }

// EndsWithBlock reports whether boxenv's block is in its place, so that `init` would not change the file.
func (f Envrc) EndsWithBlock() bool {
	wanted, err := envrc.Add(f.Content)
	return err == nil && wanted == f.Content
}

// IsOnlyBlock reports whether the file has no line but those of boxenv's block.
func (f Envrc) IsOnlyBlock() bool {
	block, err := envrc.Add("")
	return err == nil && block == f.Content
}

// awaitsApproval reports whether the file has lines of which the user has not approved.
func (f Envrc) awaitsApproval() bool { return f.exists && !f.Allowed }

// Allow has direnv trust the file as it is on the disk.
func (f Envrc) Allow(ctx context.Context) error { return f.direnv.Allow(ctx, f.root) }

// rewrite saves content, which differs from the file only in boxenv's block. It renews direnv's approval, unless that
// would approve of lines of which the user has not.
func (f Envrc) rewrite(ctx context.Context, content string) error {
	if f.exists && content == f.Content {
		return nil
	}
	// The write follows a link, and a box could have made one that leads to another of the user's files.
	if err := boundary.CheckWay(f.path()); err != nil {
		return ui.WithHint(fmt.Errorf("not changing %s: %w", f.path(), err),
			"if you made that link, replace it with a file that has `source_env` and the target's path")
	}
	if err := store.Write(f.path(), []byte(content), 0o644); err != nil {
		return err
	}

	if f.awaitsApproval() {
		return nil
	}
	return f.Allow(ctx)
}
