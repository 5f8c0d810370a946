package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/internal/base/ui"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/session"
)

func requestCommand() *cobra.Command {
	var why string
	cmd := &cobra.Command{
		Use:   "request",
		Short: "In a box, ask the user for more",
		Long: `Ask the user for more, and wait up to 5 minutes for "boxenv answer" on the host.
A grant takes effect in the running box. The exit status is 0 if the box has
what it asked for, and 1 if not.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("name what you need: write, read PATH, host HOST or port N")
		},
	}
	for _, sub := range []struct {
		kind  hostcall.Kind
		use   string
		args  int
		short string
	}{
		{hostcall.Write, "write", 0, "Ask to write the project, after a checkpoint"},
		{hostcall.Read, "read PATH", 1, "Ask to read a file or folder of the host's"},
		{hostcall.Host, "host HOST", 1, "Ask to reach a host"},
		{hostcall.Port, "port N", 1, "Ask to reach a port of the host's loopback"},
	} {
		cmd.AddCommand(&cobra.Command{
			Use:   sub.use,
			Short: sub.short,
			Args:  cobra.ExactArgs(sub.args),
			RunE:  func(_ *cobra.Command, args []string) error { return request(sub.kind, firstArg(args), why) },
		})
	}
	cmd.PersistentFlags().StringVar(&why, "why", "", "the reason, which the user sees as the box's own words")
	return cmd
}

func request(kind hostcall.Kind, subject, why string) error {
	if !session.InBox() {
		return ui.WithHint(errors.New("only a box makes requests"), "on the host, `boxenv answer` shows them")
	}
	if kind == hostcall.Read {
		subject = typedPath(subject)
	}
	call := hostcall.Call{Kind: kind, Subject: []byte(subject), Why: why}
	line, err := hostcall.Dial(call, func(progress string) { user.Say(progress) })
	if err != nil {
		return err
	}
	user.Say(line.Text)
	return nil
}

// typedPath makes a path absolute. It also expands a ~, which an agent may have quoted.
func typedPath(path string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	// If the working folder is gone, the path is empty, and the run answers that there is no such path.
	path, _ = filepath.Abs(path)
	return path
}

// askRun has this box's run describe something.
func askRun[T any](kind hostcall.Kind, subject string) (T, error) {
	var answer T
	line, err := hostcall.Dial(hostcall.Call{Kind: kind, Subject: []byte(subject)}, nil)
	if err != nil {
		return answer, err
	}
	err = json.Unmarshal(line.Data, &answer)
	return answer, err
}
