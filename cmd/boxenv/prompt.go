package main

import (
	"github.com/spf13/cobra"

	"boxenv/internal/session"
	"boxenv/internal/setup"
)

func promptCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "prompt",
		Short: "Print a word for your shell's prompt: boxed, UNBOXED, in-box or nothing",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			if session.InBox() {
				user.Print("in-box")
			} else if s, err := session.New(user, "."); err == nil {
				if word := setup.Of(s).PromptWord(); word != "" {
					user.Print(word)
				}
			}
		},
	}
}
