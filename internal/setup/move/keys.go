package move

import (
	"fmt"
	"path/filepath"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/project"
	"boxenv/internal/session"
)

// Keys is the work of `keys move`. It takes over only the keys and the user's own settings from the project that is
// or was at from. Unlike Run, it does not need that project to be gone.
func Keys(s *session.Session, from string) error {
	from, err := filepath.Abs(from)
	if err != nil {
		return err
	}
	old, err := project.At(s.Project.Dirs, s.Host.Tree.Canonical(from))
	if err != nil {
		return err
	}

	movedSettings, err := moveSettings(old, s.Project)
	if err != nil {
		return err
	}
	if movedSettings {
		s.Say("moved your settings for the project from " + from)
	}

	names, err := s.Vault().MoveFrom(session.VaultOf(old))
	if err != nil {
		return fmt.Errorf("no key was moved from %s: %w", from, err)
	}
	if len(names) == 0 && !movedSettings {
		return ui.WithHint(fmt.Errorf("no keys are stored for %s", from), "name the root folder that the project had")
	}
	if len(names) > 0 {
		s.Say("moved " + strings.Join(names, ", ") + " from " + from)
	}
	return nil
}
