package main

import (
	"errors"

	"boxenv/bwrap"
	"boxenv/internal/guest"
	"boxenv/internal/launch"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/wall/limit"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/journal"
	"boxenv/keys"
)

// hintedError carries its own next step.
type hintedError struct {
	error

	hint string
}

func (e hintedError) Unwrap() error { return e.error }

func withHint(err error, hint string) error { return hintedError{err, hint} }

// hintFor returns the next step after an error, if its message does not give one.
func hintFor(err error) string {
	if hinted, ok := errors.AsType[hintedError](err); ok {
		return hinted.hint
	}
	if setup, ok := errors.AsType[*bwrap.SetupError](err); ok {
		return setupHint(setup.Cause())
	}
	if start, ok := errors.AsType[*launch.StartError](err); ok && start.Status == guest.StatusNotFound {
		return "if it or its interpreter exists on the host, `boxenv learn -- COMMAND` finds what to grant"
	}
	if _, ok := errors.AsType[*keys.NotFoundError](err); ok {
		return "`boxenv keys list` shows the names"
	}
	for _, known := range []struct {
		err  error
		hint string
	}{
		{project.ErrNone, "change to a project, or run `boxenv init` to make this folder one"},
		{limit.ErrNoCgroup, "start a shell with `systemd-run --user --scope $SHELL` and try there, or remove the limit"},
		{journal.ErrLost, "read what that run changed in its project's git config, hooks and editor settings; then run this again"},
		{draft.ErrNotFound, "`boxenv draft list` shows the names"},
		{policy.ErrNotApproved, "run `boxenv allow` to see what it grants and approve it"},
		{keys.ErrKeyringLocked, "unlock it and try again; a project with no keys yet can use BOXENV_KEYSTORE=file instead"},
		{keys.ErrKeyringHung, "answer any unlock prompt or restart the keyring, then try again"},
		{keys.ErrNoKeyring, "this project uses the keyring; run this in your desktop session, or start the keyring in this one"},
		{keys.ErrLost, "if the store was reset, set the keys again, or forget them with `boxenv keys rm NAME`"},
	} {
		if errors.Is(err, known.err) {
			return known.hint
		}
	}
	return ""
}

func setupHint(cause bwrap.Cause) string {
	switch cause {
	case bwrap.AppArmor:
		return "AppArmor denies bubblewrap user namespaces, as on Ubuntu 24.04; as root, put " +
			"`abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` " +
			"in /etc/apparmor.d/bwrap and run `apparmor_parser -r /etc/apparmor.d/bwrap`"
	case bwrap.Container:
		return "this looks like Docker; " + dockerFix
	case bwrap.NoUserNamespaces:
		return "user namespaces are off; set the sysctls user.max_user_namespaces=15000 and, where it exists, " +
			"kernel.unprivileged_userns_clone=1; in Docker, " + dockerFix
	case bwrap.UnknownCause:
	}
	return "`boxenv doctor` checks what a box needs"
}

const dockerFix = "start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined " +
	"--security-opt systempaths=unconfined`"

// statusOf returns the exit status of a run that ended with err.
func statusOf(err error) int {
	if status, ok := errors.AsType[exitError](err); ok {
		return int(status)
	}
	if start, ok := errors.AsType[*launch.StartError](err); ok {
		return start.Status
	}
	if _, ok := errors.AsType[*plan.NotFoundError](err); ok {
		return guest.StatusNotFound
	}
	return guest.StatusRefused
}
