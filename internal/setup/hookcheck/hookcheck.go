// Package hookcheck is what boxenv's pre-commit and pre-push hooks do, on the host or in a box.
//
// These checks catch mistakes. They are no boundary, since git can be told to skip its hooks.
package hookcheck

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"boxenv/hooks"
	"boxenv/internal/base/ui"
	"boxenv/internal/session"
)

// PreCommit refuses a commit that has the value of a key or, in a box, a file that the guard has taken.
func PreCommit(ctx context.Context, u ui.UI) error {
	if session.InBox() {
		if err := checkHeld(ctx); err != nil {
			return err
		}
	}

	check, ok := newCheck(ctx, u)
	if !ok {
		return nil
	}
	defer awaitSecrets(check)

	leaks, err := check.Commit(ctx)
	if err != nil {
		return err
	}
	if len(leaks) > 0 {
		return ui.WithHint(refusal("commit", leaks), leakHint)
	}
	return nil
}

// PrePush refuses a push that has the value of a key or, from a box, one that destroys something on the remote.
// It then uploads the push's LFS files. args are the hook's own, and git's updates are on standard input.
func PrePush(ctx context.Context, u ui.UI, args []string) error {
	updates, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	remote := ""
	if len(args) > 0 {
		remote = args[0]
	}

	if err := checkPush(ctx, u, remote, updates); err != nil {
		return err
	}
	return pushLFS(ctx, u, args, updates)
}

func checkPush(ctx context.Context, u ui.UI, remote string, updates []byte) error {
	check, ok := newCheck(ctx, u)
	if !ok {
		return nil
	}
	defer awaitSecrets(check)

	refusals, err := check.PushRefusals(ctx, remote, bytes.NewReader(updates))
	if err != nil {
		return err
	}
	if len(refusals) == 0 {
		return nil
	}
	return pushRefusal(refusals)
}

const leakHint = "take the value out of every commit, and read it from the environment; " +
	"if it is no secret, `boxenv keys rm` it"

// pushRefusal has the hint for a leak if there is one, because pushing that from the host would be no fix.
func pushRefusal(refusals []hooks.Refusal) error {
	hint := "if you mean it, push from the host"
	var reasons []string
	for _, r := range refusals {
		reasons = append(reasons, r.Reason)
		if r.LeaksKey {
			hint = leakHint
		}
	}
	return ui.WithHint(refusal("push", reasons), hint)
}

func refusal(action string, reasons []string) error {
	return errors.New("refused the " + action + ":\n" + strings.Join(ui.Few(reasons), "\n"))
}
