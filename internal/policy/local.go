package policy

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/project"
)

// LocalFile holds the user's own settings for one project. No box can write it,
// so it needs no approval, and changing it does not close the gate.
func LocalFile(proj project.Project) string {
	return filepath.Join(proj.Dirs.Config, "projects", proj.ID()+".toml")
}

func (p *Policy) applyLocal(proj project.Project) error {
	content, _, err := readConfig(LocalFile(proj))
	if err != nil {
		return err
	}
	return p.applyAs(content, LocalFile(proj), "your settings for this project")
}

// Own returns the policy of the user's own two files, without the project's.
func Own(proj project.Project) (Policy, error) {
	p, err := User(proj.Dirs)
	if err == nil {
		err = p.applyLocal(proj)
	}
	return p, err
}

// EditLocal changes LocalFile.
func EditLocal(proj project.Project, change func(Text) Text) error {
	return store.Locked(filepath.Join(proj.State(), "config.lock"), func() error {
		content, exists, err := readConfig(LocalFile(proj))
		if err != nil {
			return err
		}
		if !exists {
			content = "# Your settings for " + text.Printable(proj.Identity()) + "\n"
		}
		after, err := Text(content).edited(LocalFile(proj), change)
		if err != nil {
			return err
		}
		return store.Write(LocalFile(proj), []byte(after), 0o600)
	})
}

// MoveLocal gives a project the LocalFile of another, unless it has one. It reports whether it did.
func MoveLocal(from, to project.Project) (bool, error) {
	err := unix.Renameat2(unix.AT_FDCWD, LocalFile(from), unix.AT_FDCWD, LocalFile(to), unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EEXIST) {
		return false, nil
	}
	return err == nil, err
}
