// Package failure turns an error into what the user gets of it: a message, the next step, and an exit status.
//
// Libraries return typed errors and say nothing of commands. The next step for each is chosen here, by its type.
package failure

import (
	"errors"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/guest"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/wall/limit"
	"boxenv/internal/workspace/draft"
	"boxenv/internal/workspace/journal"
	"boxenv/keys"
)

// packageOf names the distribution's package for each program that boxenv itself needs.
var packageOf = map[string]string{
	"bwrap":  "bubblewrap",
	"direnv": "direnv",
	"git":    "git",
	"runsc":  "runsc",
	"strace": "strace",
}

// hints has the next step for each error that is a fixed value. The first that matches is given.
var hints = []struct {
	err  error
	hint string
}{
	{project.ErrNone, "change to a project, or run `boxenv init` to make this folder one"},
	{
		limit.ErrNoCgroup,
		"start a shell with `systemd-run --user --scope $SHELL` and try there, " +
			"or remove the limit with `boxenv config rm`",
	},
	{
		journal.ErrLost,
		"read what that run changed in its project's git config, hooks and editor settings; then run this again",
	},
	{draft.ErrNotFound, "`boxenv draft list` shows the names"},
	{policy.ErrNotApproved, "run `boxenv allow` to see what it grants and approve it"},
	{keys.ErrKeyringLocked, "unlock it and try again; a project with no keys yet can use BOXENV_KEYSTORE=file instead"},
	{keys.ErrKeyringHung, "answer any unlock prompt or restart the keyring, then try again"},
	{keys.ErrKeyringDenied, "try again, and allow boxenv in that prompt"},
	{keys.ErrKeyringUnanswered, "try again, and look for the keyring's window"},
	{
		keys.ErrNoKeyring,
		"this project uses the keyring; run this in your desktop session, or start the keyring in this one",
	},
	{keys.ErrLost, "if the store was reset, set the keys again, or forget them with `boxenv keys rm NAME`"},
}

// Warn shows an error with its next step. It does nothing if the error is nil.
func Warn(user ui.UI, err error) {
	if err == nil {
		return
	}

	// The first line is the message, and the others are its details.
	message := err.Error()
	kind := ui.Message
	for line := range strings.Lines(message) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		user.Show(kind, line)
		kind = ui.Detail
	}

	if next := Hint(err); next != "" {
		user.Hint(next)
	}
}

// Hint returns the next step after an error, or "" if there is none beyond what its message says.
func Hint(err error) string {
	if hinted, ok := errors.AsType[ui.HintedError](err); ok {
		return hinted.Hint
	}
	if missing, ok := errors.AsType[*plan.NotFoundError](err); ok {
		// A program that was found only where a box can write it is installed already.
		name, isNeeded := packageOf[missing.Name]
		if isNeeded && missing.Distrust == "" {
			return "install the package " + name
		}
	}
	if report, ok := errors.AsType[guest.Report](err); ok && report.Status == guest.StatusNotFound {
		return "if it or its interpreter exists on the host, `boxenv learn -- COMMAND` finds what to grant"
	}
	if _, ok := errors.AsType[*keys.NotFoundError](err); ok {
		return "`boxenv keys list` shows the names"
	}
	if missing, ok := errors.AsType[*keys.NotSharedError](err); ok {
		return "`boxenv keys set " + missing.Name + " --shared` stores one, " +
			"and `boxenv keys rm " + missing.Name + "` has a project do without"
	}

	for _, known := range hints {
		if errors.Is(err, known.err) {
			return known.hint
		}
	}
	return ""
}

// Status returns the exit status of a run that has ended with err. The user's own command being absent gives the status
// that a shell would give, and whatever else keeps a box from starting is a refusal.
func Status(err error) int {
	if report, ok := errors.AsType[guest.Report](err); ok {
		return report.Status
	}
	if missing, ok := errors.AsType[*plan.NotFoundError](err); ok {
		if _, isNeeded := packageOf[missing.Name]; !isNeeded {
			return guest.StatusNotFound
		}
	}
	return guest.StatusRefused
}
