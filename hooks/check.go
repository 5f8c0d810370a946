package hooks

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
)

// Repository is what the checks ask of git. Each visit gets an object, and words that say where it is.
type Repository interface {
	Staged(ctx context.Context, visit func(where string, content io.Reader) error) error
	Outgoing(ctx context.Context, remote string, tips, olds []string, visit func(where string, content io.Reader) error) error
	Contains(ctx context.Context, tip, old string) bool
}

// Check is the work of one hook. Its methods return the reasons to refuse, which never hold a value.
type Check struct {
	Repository Repository
	// Secrets is nil if there are none. It is not called until git has an object ready, so they can load meanwhile.
	Secrets func() []Secret
	InBox   bool
}

// Commit is pre-commit's check.
func (c Check) Commit(ctx context.Context) (reasons []string, err error) {
	return c.search(func(visit visitor) error { return c.Repository.Staged(ctx, visit) })
}

// Push is pre-push's check. updates is the hook's input.
func (c Check) Push(ctx context.Context, remote string, updates io.Reader) (reasons []string, err error) {
	var tips, olds []string
	lines := bufio.NewScanner(updates)
	for lines.Scan() {
		// The local ref comes first, as it was typed, so it may hold spaces.
		fields := strings.Fields(lines.Text())
		if len(fields) < 4 {
			continue
		}
		tip, ref, old := fields[len(fields)-3], fields[len(fields)-2], fields[len(fields)-1]
		deletes, exists := strings.Trim(tip, "0") == "", strings.Trim(old, "0") != ""
		switch {
		case c.InBox && deletes:
			reasons = append(reasons, "a box may not delete "+ref+", because the remote is the backup")
		case c.InBox && exists && (strings.HasPrefix(ref, "refs/tags/") || !c.Repository.Contains(ctx, tip, old)):
			reasons = append(reasons, "a box may not force-push "+ref+", because the remote is the backup")
		case !deletes:
			tips, olds = append(tips, tip), append(olds, old)
		}
	}
	if err = lines.Err(); err != nil || len(tips) == 0 {
		return reasons, err
	}
	found, err := c.search(func(visit visitor) error { return c.Repository.Outgoing(ctx, remote, tips, olds, visit) })
	return append(reasons, found...), err
}

type visitor = func(where string, content io.Reader) error

// errNoSecrets ends a walk once the keys have loaded and left nothing to look for.
var errNoSecrets = errors.New("no secrets")

func (c Check) search(walk func(visitor) error) (reasons []string, err error) {
	if c.Secrets == nil {
		return nil, nil
	}
	finder := sync.OnceValue(func() *finder { return newFinder(c.Secrets()) })
	err = walk(func(where string, content io.Reader) error {
		if len(finder().secrets) == 0 {
			return errNoSecrets
		}
		names, err := finder().find(content)
		if inName, _ := finder().find(strings.NewReader(where)); len(inName) > 0 {
			where, names = "the name of a file", append(names, inName...)
		}
		for _, name := range names {
			if reason := where + " holds the value of " + name; !slices.Contains(reasons, reason) {
				reasons = append(reasons, reason)
			}
		}
		return err
	})
	if errors.Is(err, errNoSecrets) {
		return nil, nil
	}
	return reasons, err
}
