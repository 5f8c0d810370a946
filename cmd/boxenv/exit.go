package main

import (
	"errors"

	"github.com/spf13/cobra"

	"boxenv/internal/session/failure"
)

// exitError ends boxenv with a status and no message.
type exitError int

func (exitError) Error() string { return "exit" }

// exitWith passes on the status of a command that ran, or else the error that kept it from running.
func exitWith(status int, err error) error {
	if err != nil {
		return err
	}
	return exitError(status)
}

// exitWithAnswer ends a command that answers a question by its status: 0 for yes, and 1 for no.
func exitWithAnswer(yes bool) error {
	if yes {
		return nil
	}
	return exitError(1)
}

// runsCommand is the annotation of the commands whose exit status belongs to the command that they run. Their own
// failures need statuses that can be told from that command's.
const runsCommand = "runs a command"

// finish reports err, and returns the status to exit with.
func finish(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitError](err); ok {
		return int(status)
	}
	failure.Warn(user, err)
	if _, ok := cmd.Annotations[runsCommand]; ok {
		return failure.Status(err)
	}
	return 1
}
