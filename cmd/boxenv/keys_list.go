package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/internal/project"
	"boxenv/internal/report"
	"boxenv/internal/session"
)

func listKeysCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Print the keys' names",
		Args:  exactly(0),
		RunE: inSession(func(ctx context.Context, s *session.Session, _ []string) error {
			if all {
				return listAllKeys(s)
			}
			return listProjectKeys(ctx, s)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "every project's keys and the shared ones, with where each is used")
	return cmd
}

// listProjectKeys prints the names that can be read, even if others cannot.
func listProjectKeys(ctx context.Context, s *session.Session) error {
	if err := s.Find(ctx, project.Find); err != nil {
		return err
	}
	stored, err := s.Vault().Keys()
	if err == nil && len(stored) == 0 {
		user.Say("this project has no keys; add one with `boxenv keys set NAME`")
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		user.Print(name)
	}
	return err
}

func listAllKeys(s *session.Session) error {
	all, err := report.AllKeys(s)
	if err == nil && len(all) == 0 {
		user.Say("there are no keys; add one with `boxenv keys set NAME`")
	}
	for _, key := range all {
		places := strings.Join(key.Projects, ", ")
		if places == "" {
			places = "used by no project"
		}
		user.Print(fmt.Sprintf("%-28s %-24s %s", key.Name, key.Kind(), places))
	}
	return err
}
