package move

import (
	"errors"
	"regexp"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/ui"
	"boxenv/internal/policy"
	"boxenv/internal/project"
)

// moveSettings gives a project the user's own settings for another, unless it has some. It reports whether it did.
func moveSettings(from, to project.Project) (bool, error) {
	source := policy.LocalFile(from)
	target := policy.LocalFile(to)
	err := unix.Renameat2(unix.AT_FDCWD, source, unix.AT_FDCWD, target, unix.RENAME_NOREPLACE)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EEXIST) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, nil
}

// checkSettings returns an error if the user has settings for both projects, and they differ.
// Neither file can be dropped unasked, since each may have a rule that the other lacks.
func checkSettings(from, to project.Project) error {
	old, hasOld, err := policy.Local.Read(from)
	if err != nil {
		return err
	}
	own, hasOwn, err := policy.Local.Read(to)
	if err != nil {
		return err
	}

	if !hasOld || !hasOwn || withoutHeading(old) == withoutHeading(own) {
		return nil
	}
	return ui.WithHint(errors.New("you have settings for both paths, and they differ"),
		"copy what you want from "+policy.LocalFile(from)+" to "+policy.LocalFile(to)+
			", delete the first, and run this again")
}

// withoutHeading removes the comment with which boxenv starts such a file, and which names the project's path.
func withoutHeading(settings string) string {
	return regexp.MustCompile(`\A# Your settings for .*\n`).ReplaceAllString(settings, "")
}
