package session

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

// packages have the programs that boxenv itself needs.
var packages = map[string]string{"bwrap": "bubblewrap", "git": "git", "direnv": "direnv", "strace": "strace", "runsc": "runsc"}

// Warn shows an error, unless it is nil, with its next step.
func (s *Session) Warn(err error) { Warn(s.UI, err) }

// Warn is for an error that comes before there is a session.
func Warn(u ui.UI, err error) {
	if err == nil {
		return
	}
	kind := ui.Message
	for line := range strings.Lines(err.Error()) {
		if line = strings.TrimSpace(line); line != "" {
			u.Show(kind, line)
			kind = ui.Detail
		}
	}
	if next := HintFor(err); next != "" {
		u.Hint(next)
	}
}

// HintFor returns the next step after an error, if its message does not give one.
func HintFor(err error) string {
	if hinted, ok := errors.AsType[ui.HintedError](err); ok {
		return hinted.Hint
	}
	if missing, ok := errors.AsType[*plan.NotFoundError](err); ok && missing.Distrust == "" && packages[missing.Name] != "" {
		return "install the package " + packages[missing.Name]
	}
	if start, ok := errors.AsType[guest.Report](err); ok && start.Status == guest.StatusNotFound {
		return "if it or its interpreter exists on the host, `boxenv learn -- COMMAND` finds what to grant"
	}
	if _, ok := errors.AsType[*keys.NotFoundError](err); ok {
		return "`boxenv keys list` shows the names"
	}
	if missing, ok := errors.AsType[*keys.NotSharedError](err); ok {
		return "`boxenv keys set " + missing.Name + " --shared` stores one, and `boxenv keys rm " + missing.Name + "` has a project do without"
	}
	for _, known := range []struct {
		err  error
		hint string
	}{
		{project.ErrNone, "change to a project, or run `boxenv init` to make this folder one"},
		{limit.ErrNoCgroup, "start a shell with `systemd-run --user --scope $SHELL` and try there, or remove the limit with `boxenv config rm`"},
		{journal.ErrLost, "read what that run changed in its project's git config, hooks and editor settings; then run this again"},
		{draft.ErrNotFound, "`boxenv draft list` shows the names"},
		{policy.ErrNotApproved, "run `boxenv allow` to see what it grants and approve it"},
		{keys.ErrKeyringLocked, "unlock it and try again; a project with no keys yet can use BOXENV_KEYSTORE=file instead"},
		{keys.ErrKeyringHung, "answer any unlock prompt or restart the keyring, then try again"},
		{keys.ErrKeyringDenied, "try again, and allow boxenv in that prompt"},
		{keys.ErrKeyringUnanswered, "try again, and look for the keyring's window"},
		{keys.ErrNoKeyring, "this project uses the keyring; run this in your desktop session, or start the keyring in this one"},
		{keys.ErrLost, "if the store was reset, set the keys again, or forget them with `boxenv keys rm NAME`"},
	} {
		if errors.Is(err, known.err) {
			return known.hint
		}
	}
	return ""
}

// StatusOf returns the exit status of a run that ended with err.
func StatusOf(err error) int {
	if start, ok := errors.AsType[guest.Report](err); ok {
		return start.Status
	}
	if missing, ok := errors.AsType[*plan.NotFoundError](err); ok && packages[missing.Name] == "" {
		return guest.StatusNotFound
	}
	return guest.StatusRefused
}
