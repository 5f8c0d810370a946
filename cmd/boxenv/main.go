// Boxenv runs coding agents in a sandbox that holds one project and its keys.
package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"

	"boxenv/internal/base/ui"
	_ "boxenv/internal/guest/standin" // It takes over if boxenv is started in the place of a program.
	"boxenv/internal/guest/tools"
	"boxenv/internal/report"
	"boxenv/internal/session"
	"boxenv/internal/session/failure"
	"boxenv/internal/wall/remote"
	"boxenv/keys"

	"github.com/spf13/cobra"
)

func main() {
	// A launch allocates a few megabytes, and is over before collecting them would pay.
	debug.SetGCPercent(400)
	if tool, ok := tools.ByName[filepath.Base(os.Args[0])]; ok {
		os.Exit(finish(&cobra.Command{}, tool(os.Args[1:])))
	}
	if remote.IsHost() {
		os.Exit(remote.Host())
	}
	keys.OnPrompt = func() { user.Say("waiting for the keyring; answer its prompt, or press Ctrl-C") }
	args := os.Args[1:]
	if filepath.Base(os.Args[0]) == wrapName {
		args = append([]string{"wrap", "--"}, args...)
	}
	root := rootFor(args)
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	os.Exit(finish(cmd, err))
}

// rootFor leaves out the other commands if args name one that runs at each launch, commit, cd or prompt.
func rootFor(args []string) *cobra.Command {
	frequent := map[string]func() *cobra.Command{
		"run": runCommand, "wrap": wrapCommand, "hooks": hooksCommand, "direnv": direnvCommand, "prompt": promptCommand,
	}
	if len(args) == 0 || frequent[args[0]] == nil {
		return rootCommand()
	}
	root := emptyRoot()
	root.AddCommand(frequent[args[0]]())
	return root
}

func emptyRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "boxenv",
		Short: "Run coding agents in a sandbox that holds one project and its keys",
		Long: `boxenv runs coding agents in a sandbox that holds one project, its toolchain
and its keys. The project is writable only when your work is committed and pushed.

Start with "boxenv init" in a project. From then on, "claude" and "codex" run
in a box whenever you are in that folder.`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return ui.WithHint(err, "see `"+cmd.CommandPath()+" --help`")
	})
	cobra.EnableCommandSorting = false
	return root
}

func rootCommand() *cobra.Command {
	root := emptyRoot()
	keys := keysCommand()
	keys.AddCommand(registryKeysCommand())
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Set up:", []*cobra.Command{initCommand(), deinitCommand(), moveCommand(), configCommand(), keys, allowCommand(), hookCommand(), hooksCommand()}},
		{"Run:", []*cobra.Command{runCommand(), shellCommand(), stopCommand(), requestCommand(), answerCommand(), netCommand(), wrapCommand(), unboxedCommand()}},
		{"After a run:", []*cobra.Command{diffCommand(), undoCommand(), reviewCommand(), draftCommand()}},
		{"Find out:", []*cobra.Command{listCommand(), statusCommand(), watchCommand(), logCommand(), explainCommand(), learnCommand(), doctorCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
		}
		root.AddCommand(group.commands...)
	}
	root.AddCommand(cleanCommand(), promptCommand(), versionCommand(), direnvCommand())
	completeIDs(root)
	return root
}

// action is the work of a command, on the host.
type action func(ctx context.Context, s *session.Session, args []string) error

func inSession(do action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s, err := session.New(user, ".")
		if err != nil {
			return err
		}
		s.Describe = report.Inside
		return do(cmd.Context(), s, args)
	}
}

// orInBox is inSession for a command that has other work in a box.
func orInBox(inBox func(args []string) error, onHost action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if session.InBox() {
			return inBox(args)
		}
		return inSession(onHost)(cmd, args)
	}
}

// exitWith passes on the status of a command that ran.
func exitWith(status int, err error) error { return cmp.Or[error](err, exitError(status)) }

// exitError ends boxenv with a status and no message.
type exitError int

func (exitError) Error() string { return "exit" }

// runsCommand marks the commands whose exit status belongs to the command that they run.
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
