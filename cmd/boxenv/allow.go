package main

import (
	"github.com/spf13/cobra"

	"boxenv/internal/policy"
	"boxenv/internal/project"
)

func allowCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "allow",
		Short: "Approve " + policy.FileName + " as it is now, after showing what it grants",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return allow(yes) },
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "approve without asking")
	return cmd
}

func allow(yes bool) error {
	h, err := locate(project.Find)
	if err != nil {
		return err
	}
	base, err := policy.User(h.Project.Dirs)
	if err != nil {
		return err
	}
	config, err := policy.ReadProjectConfig(h.Project)
	if err != nil {
		return err
	}
	grants, err := config.Grants(base)
	switch {
	case err != nil:
		return err
	case !config.Exists && config.Approved():
		say("this project has no " + policy.FileName + ", so there is nothing to approve")
		return nil
	case !config.Exists:
		out("Without " + policy.FileName + ", this project's boxes get your own settings.")
	case len(grants) == 0:
		out(policy.FileName + " changes nothing.")
	default:
		out("With " + policy.FileName + ", this project's boxes will:")
	}
	for _, grant := range grants {
		out("  " + grant)
	}
	if err := confirm("approve?", yes || config.Approved()); err != nil {
		return err
	}
	if err := config.Approve(); err != nil {
		return err
	}
	say("approved")
	_, err = h.refreshWrappers()
	return err
}
