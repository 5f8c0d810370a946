package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"boxenv/internal/report"
	"boxenv/internal/session"
	"boxenv/keys"
)

func removeKeyCommand() *cobra.Command {
	var scope keyScope
	cmd := &cobra.Command{
		Use:   "rm NAME",
		Short: "Delete a key, or stop using a shared one",
		Args:  oneKeyName,
		RunE:  scope.inProject(scope.remove),
	}
	cmd.Flags().BoolVar(&scope.shared, "shared", false, "delete the shared key itself")
	return cmd
}

func (k *keyScope) remove(_ context.Context, s *session.Session, name string) error {
	// If the keys cannot be read, Remove fails in the same way.
	before, _ := k.vault(s).Stored()
	err := k.vault(s).Remove(name)
	if _, missing := errors.AsType[*keys.NotFoundError](err); missing {
		return k.missing(name)
	}
	if err != nil {
		return err
	}

	if before[name].Shared {
		user.Say("this project no longer uses the shared key " + name)
		return nil
	}
	user.Say("removed " + name)
	if k.shared {
		nameRemainingUsers(s, name)
	}
	return nil
}

// nameRemainingUsers lists the projects that still expect a shared key, as far as their keys can be read.
func nameRemainingUsers(s *session.Session, name string) {
	all, _ := report.AllKeys(s)
	for _, key := range all {
		if key.Name == name && key.Shared {
			user.Say("these projects still use it, so their runs are refused until you run "+
				"`boxenv keys rm "+name+"` there:", key.Projects...)
		}
	}
}
