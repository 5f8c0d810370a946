package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/session"
)

func moveKeysCommand() *cobra.Command {
	var scope keyScope
	var from string
	cmd := &cobra.Command{
		Use:   "move --from DIR",
		Short: "Take over the keys, and your own settings, from the project that is or was at DIR",
		Args:  exactly(0),
		RunE: scope.inProject(func(_ context.Context, s *session.Session, _ string) error {
			return moveKeys(s, from)
		}),
	}
	cmd.Flags().StringVar(&from, "from", "", "the project's old folder")
	return cmd
}

func moveKeys(s *session.Session, from string) error {
	if from == "" {
		return errors.New("name the project's old folder with --from DIR")
	}
	from, err := filepath.Abs(from)
	if err != nil {
		return err
	}
	old, err := project.At(s.Project.Dirs, hostfs.Tree{}.Canonical(from))
	if err != nil {
		return err
	}

	movedSettings, err := policy.MoveLocal(old, s.Project)
	if err != nil {
		return err
	}
	if movedSettings {
		user.Say("moved your settings for the project from " + from)
	}

	names, err := s.Vault().MoveFrom(session.VaultOf(old))
	if err != nil {
		return fmt.Errorf("no key was moved from %s: %w", from, err)
	}
	if len(names) > 0 {
		user.Say("moved " + strings.Join(names, ", ") + " from " + from)
	} else if !movedSettings {
		return ui.WithHint(fmt.Errorf("no keys are stored for %s", from), "name the root folder that the project had")
	}
	return nil
}
