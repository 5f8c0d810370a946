// Boxenv runs coding agents in a sandbox that contains one project and its keys.
//
// This package has a file for each command. A command parses its arguments, calls one package, and prints the answer.
package main

import (
	"os"
	"path/filepath"

	"boxenv/internal/base/ui"
	"boxenv/internal/guest/tools"
	"boxenv/internal/wall/remote"
	"boxenv/keys"

	"github.com/spf13/cobra"

	// This package takes over, before main, if boxenv is started in the place of a program in a box.
	_ "boxenv/internal/guest/standin"
)

func main() {
	// In a box, boxenv also stands in for a few small tools, under their names.
	calledAs := filepath.Base(os.Args[0])
	if tool, ok := tools.ByName[calledAs]; ok {
		err := tool(os.Args[1:])
		os.Exit(finish(&cobra.Command{}, err))
	}
	if remote.IsHost() {
		os.Exit(remote.Host())
	}

	keys.OnPrompt = func() { user.Say("waiting for the keyring; answer its prompt, or press Ctrl-C") }
	args := os.Args[1:]
	if calledAs == wrapName {
		args = append([]string{"wrap", "--"}, args...)
	}
	root := rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	os.Exit(finish(cmd, err))
}

func rootCommand() *cobra.Command {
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

	addGroup(root, "Set up:",
		initCommand(), deinitCommand(), moveCommand(), configCommand(), keysCommand(), allowCommand(), hookCommand(),
		hooksCommand())
	addGroup(root, "Run:",
		runCommand(), shellCommand(), stopCommand(), requestCommand(), answerCommand(), netCommand(), wrapCommand(),
		unboxedCommand())
	addGroup(root, "After a run:", diffCommand(), undoCommand(), reviewCommand(), draftCommand())
	addGroup(root, "Find out:",
		listCommand(), statusCommand(), watchCommand(), logCommand(), explainCommand(), learnCommand(), doctorCommand())
	root.AddCommand(cleanCommand(), promptCommand(), versionCommand(), direnvCommand())
	return root
}

// addGroup adds commands that the help lists under one title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
