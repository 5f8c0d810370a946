package main

import (
	"context"

	"github.com/spf13/cobra"

	"boxenv/internal/report"
	"boxenv/internal/session"
)

// runner is the type of a cobra command's RunE.
type runner = func(cmd *cobra.Command, args []string) error

// action is the work of a command on the host.
type action func(ctx context.Context, s *session.Session, args []string) error

// inSession gives an action a session in the working folder.
func inSession(do action) runner {
	return func(cmd *cobra.Command, args []string) error {
		s, err := newSession()
		if err != nil {
			return err
		}
		return do(cmd.Context(), s, args)
	}
}

// newSession returns a session whose runs can answer `status` and `explain` from inside their boxes.
func newSession() (*session.Session, error) {
	s, err := session.New(user, ".")
	if err != nil {
		return nil, err
	}
	s.Describe = report.Inside
	return s, nil
}

// orInBox is inSession for a command that has other work to do in a box.
func orInBox(inBox func(args []string) error, onHost action) runner {
	return func(cmd *cobra.Command, args []string) error {
		if session.InBox() {
			return inBox(args)
		}
		return inSession(onHost)(cmd, args)
	}
}

// firstArg returns the first argument, or "" if there is none.
func firstArg(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
