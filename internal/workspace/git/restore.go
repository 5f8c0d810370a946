package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"boxenv/internal/workspace/git/gitfacts"
)

func (r Repo) SetRefs(ctx context.Context, names []string, wanted gitfacts.Refs) (lost []string, err error) {
	found, err := r.Existing(ctx, wanted.Hashes())
	if err != nil {
		return nil, err
	}
	var deletions, updates strings.Builder
	var links []string
	for _, name := range names {
		value := wanted[name]
		_, exists := slices.BinarySearch(found, value)
		switch {
		case value == "":
			fmt.Fprintf(&deletions, "delete %s\x00\x00", name)
		case strings.HasPrefix(value, gitfacts.Symbolic):
			links = append(links, name)
		case exists:
			fmt.Fprintf(&updates, "update %s\x00%s\x00\x00", name, value)
		default:
			lost = append(lost, name)
		}
	}
	// Deletions go first, since a/b stands in the way of a.
	for _, input := range []string{deletions.String(), updates.String()} {
		if input != "" {
			if err := r.Run(ctx, input, "update-ref", "--no-deref", "-m", "boxenv", "-z", "--stdin"); err != nil {
				return nil, err
			}
		}
	}
	var errs []error
	for _, name := range links {
		errs = append(errs, r.SetRef(ctx, name, wanted[name]))
	}
	return lost, errors.Join(errs...)
}

func (r Repo) SetRef(ctx context.Context, name, value string) error {
	if target, ok := strings.CutPrefix(value, gitfacts.Symbolic); ok {
		return r.Run(ctx, "", "symbolic-ref", "-m", "boxenv", "--", name, target)
	}
	return r.Run(ctx, "", "update-ref", "--no-deref", "-m", "boxenv", "--", name, value)
}

// CreateBranch makes a branch that must not exist yet.
func (r Repo) CreateBranch(ctx context.Context, name, commit string) error {
	return r.Run(ctx, "", "branch", "--no-track", "--", name, commit)
}
