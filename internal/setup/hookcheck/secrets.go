package hookcheck

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"sync"

	"boxenv/hooks"
	"boxenv/internal/base/ui"
	"boxenv/internal/guest"
	"boxenv/internal/plan"
	"boxenv/internal/project"
	"boxenv/internal/session"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/journal"
)

// newCheck returns the check for the repository in which the hook runs, and whether there is one to make.
// If the keys cannot be had, it warns and does not stop the user's work.
func newCheck(ctx context.Context, u ui.UI) (hooks.Check, bool) {
	if session.InBox() {
		check, err := boxCheck()
		if err != nil {
			warnUnchecked(u, err)
		}
		// Even without the keys, a box must not destroy anything on the remote.
		return check, true
	}

	check, err := hostCheck(ctx, u)
	if err != nil {
		warnUnchecked(u, err)
		return hooks.Check{}, false
	}
	return check, true
}

func warnUnchecked(u ui.UI, err error) {
	u.Say("warning: this was not checked for your keys: " + err.Error())
}

// gitOnPath is the git of a hook that runs in a box, where there is nothing to distrust.
var gitOnPath = git.Program{Path: "git"}

// boxCheck returns a check that works even with an error, though it may then know of no key.
func boxCheck() (hooks.Check, error) {
	dir, dirErr := os.Getwd()
	check := hooks.Check{Repository: gitOnPath.InHook(dir), InBox: true}

	secrets, secretsErr := secretsOfBox()
	if len(secrets) > 0 {
		check.Secrets = func() []hooks.Secret { return secrets }
	}
	return check, errors.Join(dirErr, secretsErr)
}

// secretsOfBox reads the digests of the keys, which the host has put into the box.
func secretsOfBox() ([]hooks.Secret, error) {
	data, err := os.ReadFile(guest.Root() + plan.Secrets)
	if err != nil {
		return nil, err
	}
	var secrets []hooks.Secret
	err = json.Unmarshal(data, &secrets)
	return secrets, err
}

func hostCheck(ctx context.Context, u ui.UI) (hooks.Check, error) {
	s, err := session.New(u, ".")
	if err != nil {
		return hooks.Check{}, err
	}
	if err := s.Find(ctx, project.Find); err != nil {
		return hooks.Check{}, err
	}
	journal.NoteCommit(s.Project)

	program, gitErr := s.Git()
	keyStore, storeErr := s.Vault().Store()
	if err := errors.Join(gitErr, storeErr); err != nil {
		return hooks.Check{}, err
	}
	check := hooks.Check{Repository: program.InHook(s.Host.Dir)}
	if keyStore == "" {
		return check, nil
	}

	check.Secrets = sync.OnceValue(func() []hooks.Secret {
		secrets, err := s.Secrets()
		if err != nil {
			warnUnchecked(u, err)
		}
		return secrets
	})
	// The keys load while git lists what is to be searched.
	go check.Secrets()
	return check, nil
}

// awaitSecrets waits until the keys have loaded, so that the hook leaves no unlock prompt or warning behind.
func awaitSecrets(check hooks.Check) {
	if check.Secrets != nil {
		check.Secrets()
	}
}
