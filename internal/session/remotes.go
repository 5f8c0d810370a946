package session

import (
	"context"
	"slices"

	"boxenv/internal/workspace/git/gitconfig"
)

// AllowRemotes approves the remotes that a box has added, or that are newer than the project's first run. confirm gets
// their names, which may be none, and returns nil if the user agrees.
func (s *Session) AllowRemotes(ctx context.Context, confirm func(remotes []string) error) error {
	trees, err := s.readOffline(ctx)
	if err != nil {
		return err
	}
	known := gitconfig.KnownIn(s.Project.State())
	routes := trees.Unapproved(known)
	// If git has failed, it is unknown whether there are any.
	if len(routes) == 0 && trees.Project.Facts.Err != nil {
		return trees.Project.Facts.Err
	}

	var names []string
	for _, route := range routes {
		name := route.String()
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if err := confirm(names); err != nil {
		return err
	}

	for _, route := range routes {
		if err := known.Add(route); err != nil {
			return err
		}
		if err := trees.Git.Adopt(ctx, route); err != nil {
			return err
		}
	}
	return nil
}
