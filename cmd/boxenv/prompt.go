package main

import (
	"errors"

	"github.com/spf13/cobra"

	"boxenv/internal/policy"
	"boxenv/internal/project"
)

func promptCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "prompt",
		Short: "Print a word for your shell's prompt: boxed, UNBOXED, in-box or nothing",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			h, err := locateOnly(project.Find)
			if inBox() {
				out("in-box")
			} else if h.Host.Self != "" && (h.enrolled() || errors.Is(err, project.ErrRecord)) {
				out(h.promptWord())
			}
		},
	}
}

func (h here) promptWord() string {
	h.Policy, _ = policy.Load(h.Project, policy.Flags{})
	search := h.Host.Tree.Search(h.Host.Env["PATH"], nil)
	for _, name := range h.Policy.Agents {
		if first, ok := search.Find(name); ok && !h.install().IsWrapper(h.Host.Tree.Canonical(first)) {
			return "UNBOXED"
		}
	}
	return "boxed"
}
