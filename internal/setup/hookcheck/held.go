package hookcheck

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/ui"
	"boxenv/internal/guest/hostcall"
)

// checkHeld refuses a box's commit of a file that the guard has taken. The work tree then has the earlier version,
// and `git commit -a` would record that in place of the agent's own work, with no sign to the agent.
func checkHeld(ctx context.Context) error {
	held := heldInThisRun()
	if len(held) == 0 {
		return nil
	}

	root, err := os.Getwd()
	if err != nil {
		return err
	}
	staged, err := gitOnPath.InHook(root).StagedPaths(ctx)
	if err != nil {
		return err
	}
	var heldAndStaged []string
	for _, path := range staged {
		if slices.Contains(held, filepath.Join(root, path)) {
			heldAndStaged = append(heldAndStaged, path)
		}
	}
	if len(heldAndStaged) == 0 {
		return nil
	}

	problem := errors.New("refused the commit, because the guard has taken these back until the user reviews them:\n" +
		strings.Join(ui.Few(heldAndStaged), "\n"))
	return ui.WithHint(problem,
		"leave them out with `git restore --staged`, or ask the user to run `boxenv review` on the host")
}

// heldInThisRun returns the absolute paths of the files that the guard has taken. A box that cannot reach its run, such
// as an inner box, learns of none. That is safe, because the guard does not depend on this check.
func heldInThisRun() []string {
	line, err := hostcall.Dial(hostcall.Call{Kind: hostcall.Held}, nil)
	if err != nil {
		return nil
	}
	defer line.Close()

	var paths []string
	if err := json.Unmarshal(line.Data, &paths); err != nil {
		return nil
	}
	return paths
}
