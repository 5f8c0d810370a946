package policy

import (
	"errors"
	"regexp"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/ui"
	"boxenv/internal/project"
)

// MoveLocal gives a project the LocalFile of another, unless it has one. It reports whether it did.
func MoveLocal(from, to project.Project) (bool, error) {
	err := unix.Renameat2(unix.AT_FDCWD, LocalFile(from), unix.AT_FDCWD, LocalFile(to), unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EEXIST) {
		return false, nil
	}

	return err == nil, err
}

// CheckMoveLocal returns an error if both projects have a LocalFile, and they differ in more than its heading.
// Neither can be dropped unasked, since each may have a rule that the other lacks.
func CheckMoveLocal(from, to project.Project) error {
	old, hasOld, err := Local.Read(from)
	if err != nil {
		return err
	}

	own, hasOwn, err := Local.Read(to)
	if err != nil {
		return err
	}

	heading := regexp.MustCompile(`\A# Your settings for .*\n`)
	if hasOld && hasOwn && heading.ReplaceAllString(old, "") != heading.ReplaceAllString(own, "") {
		return ui.WithHint(errors.New("you have settings for both paths, and they differ"),
			"copy what you want from "+LocalFile(from)+" to "+LocalFile(to)+", delete the first, and run this again")
	}

	return nil
}
