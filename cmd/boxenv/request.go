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
	for _, sub := range []struct{ use, short string }{
		{"write", "Ask to write the project, after a checkpoint"}, {"read PATH", "Ask to read a file or folder of the host's"},
		{"host HOST", "Ask to reach a host"}, {"port N", "Ask to reach a port of the host's loopback"},
	} {
		words := strings.Fields(sub.use)
		cmd.AddCommand(&cobra.Command{
			Use: sub.use, Short: sub.short, Args: cobra.ExactArgs(len(words) - 1),
			RunE: func(_ *cobra.Command, args []string) error {
				return request(hostcall.Kind(words[0]), strings.Join(args, ""), why)
			},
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
	line, err := hostcall.Dial(hostcall.Call{Kind: kind, Subject: []byte(subject), Why: why}, func(what string) { user.Say(what) })
	if err == nil {
		user.Say(line.Text)
	}
	return err
}

// typedPath makes a path absolute. An agent may quote its ~.
func typedPath(path string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	path, _ = filepath.Abs(path) // Then the run says that there is no such path.
	return path
}

// askRun has this box's run describe something.
func askRun[T any](kind hostcall.Kind, subject string) (answer T, _ error) {
	line, err := hostcall.Dial(hostcall.Call{Kind: kind, Subject: []byte(subject)}, nil)
	if err == nil {
		err = json.Unmarshal(line.Data, &answer)
	}
	return answer, err
}
