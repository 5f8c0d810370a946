package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"boxenv/internal/policy"
	"boxenv/internal/project"
)

// direnvCommand runs at every cd into a project, so it touches neither git nor the keyring.
func direnvCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "direnv",
		Short:  "Print the folder of this project's wrappers",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			h, err := locate(project.Find)
			if err != nil {
				return err
			}
			dir, err := h.refreshWrappers()
			if err == nil {
				_, err = fmt.Println(dir)
			}
			return err
		},
	}
}

// refreshWrappers writes the wrappers of the project's agents, and returns their
// folder. A policy that cannot be read keeps its wrappers, which then refuse to run.
func (h here) refreshWrappers() (string, error) {
	var err error
	if h.Policy, err = policy.Load(h.Project, policy.Flags{}); err != nil {
		printError(err)
		existing, _ := os.ReadDir(h.install().Wrappers(h.Project.TreeID()))
		for _, wrapper := range existing {
			h.Policy.Agents = append(h.Policy.Agents, wrapper.Name())
		}
	}
	if err := h.checkSelf(); err != nil {
		return "", err
	}
	if _, err := h.install().WriteShims(h.Policy.Agents); err != nil {
		return "", err
	}
	return h.install().WriteWrappers(h.Project.TreeID(), h.Policy.Agents)
}
