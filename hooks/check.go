package hooks

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
)

// Repository is what the checks ask of git. Staged and Outgoing call visit for each object, with words that say where
// it is.
type Repository interface {
	// Staged visits what the next commit would add.
	Staged(ctx context.Context, visit func(where string, content io.Reader) error) error
	// Outgoing visits what a push of tips would send to a remote that has olds.
	Outgoing(
		ctx context.Context, remote string, tips, olds []string, visit func(where string, content io.Reader) error,
	) error
	// Contains reports whether the commit old is an ancestor of tip.
	Contains(ctx context.Context, tip, old string) bool
}

// Check is the work of one hook. Its methods return the reasons to refuse, which never contain a key's value.
type Check struct {
	Repository Repository
	// Secrets returns the values to search for, and is nil if there are none. It is not called until git has an
	// object ready, so the keys can load meanwhile.
	Secrets func() []Secret
	// InBox is set if a box is pushing. A box may neither delete nor replace what the remote has.
	InBox bool
}

// Refusal is one reason to stop a push.
type Refusal struct {
	// Reason is the text for the user.
	Reason string
	// LeaksKey is set if the push would publish a key's value, and not if it would destroy something on the remote.
	LeaksKey bool
}

// Commit is the check of the pre-commit hook. Every reason that it returns is a key's value in what is staged.
func (c Check) Commit(ctx context.Context) (reasons []string, err error) {
	if c.Secrets == nil {
		return nil, nil
	}
	search := search{load: c.Secrets}
	err = c.Repository.Staged(ctx, search.visit)
	return search.result(err)
}

// Push is the check of the pre-push hook, whose standard input is updates. It returns the reasons of PushRefusals.
func (c Check) Push(ctx context.Context, remote string, updates io.Reader) (reasons []string, err error) {
	refusals, err := c.PushRefusals(ctx, remote, updates)
	for _, refusal := range refusals {
		reasons = append(reasons, refusal.Reason)
	}
	return reasons, err
}

// PushRefusals checks the updates that git gives to a pre-push hook. With an error, it returns those found so far.
func (c Check) PushRefusals(ctx context.Context, remote string, updates io.Reader) ([]Refusal, error) {
	var refusals []Refusal
	var tips, olds []string
	lines := bufio.NewScanner(updates)
	for lines.Scan() {
		update, ok := parseUpdate(lines.Text())
		if !ok {
			continue
		}
		if action := c.forbiddenAction(ctx, update); action != "" {
			reason := "a box may not " + action + " " + update.ref + ", because the remote is the backup"
			refusals = append(refusals, Refusal{Reason: reason})
			continue
		}
		if !isZeroID(update.tip) {
			tips = append(tips, update.tip)
			olds = append(olds, update.old)
		}
	}
	if err := lines.Err(); err != nil {
		return refusals, err
	}
	if len(tips) == 0 || c.Secrets == nil {
		return refusals, nil
	}

	search := search{load: c.Secrets}
	err := c.Repository.Outgoing(ctx, remote, tips, olds, search.visit)
	leaks, err := search.result(err)
	for _, leak := range leaks {
		refusals = append(refusals, Refusal{Reason: leak, LeaksKey: true})
	}
	return refusals, err
}

// refUpdate is one line of a pre-push hook's input: the remote's ref is to move from old to tip.
type refUpdate struct {
	ref string
	tip string
	old string
}

// parseUpdate reads a line from its end. The local ref comes first, as the user typed it, so it may contain spaces.
func parseUpdate(line string) (refUpdate, bool) {
	fields := strings.Fields(line)
	if len(fields) < 4 {
		return refUpdate{}, false
	}
	last := fields[len(fields)-3:]
	return refUpdate{tip: last[0], ref: last[1], old: last[2]}, true
}

// isZeroID reports the object ID by which git says that a ref does not exist.
func isZeroID(id string) bool { return strings.Trim(id, "0") == "" }

// forbiddenAction names what an update would do to the remote that a box may not do. Otherwise it returns "".
func (c Check) forbiddenAction(ctx context.Context, update refUpdate) string {
	switch {
	case !c.InBox:
		return ""
	case isZeroID(update.tip):
		return "delete"
	case isZeroID(update.old):
		return ""
	case strings.HasPrefix(update.ref, "refs/tags/"):
		// Any move of a tag replaces it, even one to a later commit.
		return "force-push"
	case !c.Repository.Contains(ctx, update.tip, update.old):
		return "force-push"
	}
	return ""
}

// errNoSecrets ends git's walk early, once the keys have loaded and left nothing to search for.
var errNoSecrets = errors.New("no secrets")

// search gathers the places in which git's objects contain a secret.
type search struct {
	load func() []Secret
	// finder is nil until the first object arrives.
	finder  *finder
	reasons []string
}

func (s *search) visit(where string, content io.Reader) error {
	if s.finder == nil {
		s.finder = newFinder(s.load())
	}
	if len(s.finder.secrets) == 0 {
		return errNoSecrets
	}

	// What was found before a failed read is still reported.
	names, readErr := s.finder.find(content)
	inName, err := s.finder.find(strings.NewReader(where))
	if err != nil {
		return err
	}
	if len(inName) > 0 {
		// Showing this name would show the value.
		where = "the name of a file"
		names = append(names, inName...)
	}
	for _, name := range names {
		reason := where + " holds the value of " + name
		if !slices.Contains(s.reasons, reason) {
			s.reasons = append(s.reasons, reason)
		}
	}
	return readErr
}

// result returns the outcome of a walk that has ended with walkErr.
func (s *search) result(walkErr error) ([]string, error) {
	if errors.Is(walkErr, errNoSecrets) {
		return nil, nil
	}
	return s.reasons, walkErr
}
