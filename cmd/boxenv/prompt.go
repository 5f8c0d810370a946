package main

import (
	"github.com/spf13/cobra"

	"boxenv/internal/session"
	"boxenv/internal/setup/wrappers"
)

func promptCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "prompt",
		Short: "Print a word for your shell's prompt: boxed, UNBOXED, in-box or nothing",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			if word := promptWord(); word != "" {
				user.Print(word)
			}
		},
	}
}

// promptWord reports no failure, which would otherwise be printed at every prompt.
func promptWord() string {
	if session.InBox() {
		return "in-box"
	}
	s, err := session.New(user, ".")
	if err != nil {
		return ""
	}
	return wrappers.PromptWord(s)
}
