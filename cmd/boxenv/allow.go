package main

import (
	"context"

	"github.com/spf13/cobra"

	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/session"
	"boxenv/internal/setup/wrappers"
)

func allowCommand() *cobra.Command {
	var yes, remotes bool
	cmd := &cobra.Command{
		Use:   "allow",
		Short: "Approve " + policy.FileName + " as it is now, after showing what it grants",
		Args:  cobra.NoArgs,
		RunE: inSession(func(ctx context.Context, s *session.Session, _ []string) error {
			if remotes {
				return allowRemotes(ctx, s, yes)
			}
			return allow(ctx, s, yes)
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "approve without asking")
	cmd.Flags().BoolVar(&remotes, "remotes", false,
		"approve the git remotes added since the project's first run, and not the file")
	return cmd
}

func allowRemotes(ctx context.Context, s *session.Session, yes bool) error {
	outcome := "this project has no new remote, so there is nothing to approve"
	err := s.AllowRemotes(ctx, func(remotes []string) error {
		if len(remotes) == 0 {
			return nil
		}
		user.Print("A box may have added these. " +
			"The gate will believe them, and boxes can use them with your credentials:")
		for _, remote := range remotes {
			user.Print("  " + remote)
		}
		outcome = "approved"
		return user.Confirm("approve?", yes)
	})
	if err != nil {
		return err
	}
	user.Say(outcome)
	return nil
}

func allow(ctx context.Context, s *session.Session, yes bool) error {
	if err := s.Find(ctx, project.Find); err != nil {
		return err
	}
	base, err := policy.User(s.Project.Dirs)
	if err != nil {
		return err
	}
	config, err := policy.ReadProjectConfig(s.Project)
	if err != nil {
		return err
	}
	grants, err := config.Grants(base)
	if err != nil {
		return err
	}

	switch {
	case !config.Exists && config.Approved():
		user.Say("this project has no " + policy.FileName + ", so there is nothing to approve")
		return nil
	case !config.Exists:
		user.Print("Without " + policy.FileName + ", this project's boxes get your own settings.")
	case len(grants) == 0:
		user.Print(policy.FileName + " changes nothing.")
	default:
		user.Print("With " + policy.FileName + ", this project's boxes will:")
	}
	for _, grant := range grants {
		user.Print("  " + grant)
	}

	if err := user.Confirm("approve?", yes || config.Approved()); err != nil {
		return err
	}
	if err := config.Approve(); err != nil {
		return err
	}
	user.Say("approved")
	_, err = wrappers.Refresh(s)
	return err
}
