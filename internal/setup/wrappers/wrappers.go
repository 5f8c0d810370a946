// Package wrappers sees to it that typing an agent's name runs it in a box.
//
// A wrapper is a script with an agent's name, which direnv puts first on PATH in an enrolled project. A shim is the
// same for every folder, and is put on PATH by `boxenv hook`. It is there for when direnv fails, and asks [Boxes] what
// to do. Where it cannot be told whether a project is enrolled, this package never answers "no box".
package wrappers

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/envrc"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/host"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/session"
)

// Refresh loads the project's policy into s, writes the wrappers of its agents, and returns their folder.
func Refresh(s *session.Session) (string, error) {
	rules, err := policy.Load(s.Project, policy.Flags{})
	s.Policy = rules
	if err != nil {
		s.Warn(err)
		// The policy may name agents that could not be read. Their wrappers stay, and then refuse to run.
		s.Policy.Agents = append(s.Policy.Agents, wrappedAgents(s)...)
	}
	if err := s.CheckSelf(); err != nil {
		return "", err
	}

	// A failure in these two must not keep the wrappers from being written.
	s.Warn(envrc.UpdateLibrary(envrc.ConfigDir(s.Host.Env)))
	s.Warn(s.Install().WriteCheck())

	if _, err := s.Install().WriteShims(s.Policy.Agents); err != nil {
		return "", err
	}
	return s.Install().WriteWrappers(s.Project.TreeID(), s.Policy.Agents)
}

// wrappedAgents lists the agents that have a wrapper in this work tree now.
func wrappedAgents(s *session.Session) []string {
	var agents []string
	for _, wrapper := range (hostfs.Tree{}).List(s.Install().Wrappers(s.Project.TreeID())) {
		agents = append(agents, wrapper.Name())
	}
	return agents
}

// WriteShims writes the shims of the user's agents, and returns all the agents that have one.
// It runs as each shell starts, so it works in any folder and with a config that cannot be read.
func WriteShims(s *session.Session) ([]string, error) {
	// Entering a project meets both of these errors again, and reports them.
	s.Policy, _ = policy.User(s.Project.Dirs)
	_ = envrc.UpdateLibrary(envrc.ConfigDir(s.Host.Env))

	return s.Install().WriteShims(s.Policy.Agents)
}

// Boxes reports whether a command that a shim stands for has to run in a box here.
func Boxes(s *session.Session, command string) (bool, error) {
	locateErr := s.Locate(project.Find)
	if !mayBeEnrolled(s, locateErr) {
		return false, nil
	}
	if locateErr != nil {
		return true, ui.WithHint(
			fmt.Errorf("not running %s, because this folder should be boxed and cannot be: %w", command, locateErr),
			"run `boxenv init` in the project's root")
	}

	// There is a shim for the agents of every project, and this one may not be among this project's.
	// If the policy cannot be read, the run that follows refuses and says why.
	rules, err := policy.Load(s.Project, policy.Flags{})
	isUnknown := err != nil || strings.Contains(command, "/")
	return isUnknown || slices.Contains(rules.Agents, command), nil
}

// mayBeEnrolled reports whether the user may expect a box in the working folder, given the result of locating its
// project. boxenv's block in a .envrc is enough for that, since it is all that a moved, cloned or damaged project has.
func mayBeEnrolled(s *session.Session, locateErr error) bool {
	if s.Project.Record.Enrolled() || errors.Is(locateErr, project.ErrRecord) {
		return true
	}
	for dir := s.Host.Dir; dir != "/"; dir = filepath.Dir(dir) {
		if envrc.HasBlock(dir) {
			return true
		}
	}
	return false
}

// PromptWord says, for the shell's prompt, whether typing an agent's name here is boxed.
// It is empty outside enrolled projects.
func PromptWord(s *session.Session) string {
	locateErr := s.Locate(project.Find)
	if !mayBeEnrolled(s, locateErr) {
		return ""
	}

	// A prompt has no room for an error, so this goes by as much of the policy as could be read.
	rules, _ := policy.Load(s.Project, policy.Flags{})
	for _, agent := range rules.Agents {
		path, isWrapper := FirstOnPath(s, agent)
		if path != "" && !isWrapper {
			return "UNBOXED"
		}
	}
	return "boxed"
}

// FirstOnPath returns the program that this shell's PATH gives for a name, or "" if there is none.
func FirstOnPath(s *session.Session, name string) (path string, isWrapper bool) {
	path, found := s.Host.Tree.Search(s.Host.Env["PATH"], nil).Find(name)
	if !found {
		return "", false
	}
	return path, s.Install().IsWrapper(s.Host.Tree.Canonical(path))
}

// ShimsAreOnPath reports whether this shell has run `boxenv hook`.
func ShimsAreOnPath(s *session.Session) bool {
	return strings.Contains(":"+s.Host.Env["PATH"]+":", ":"+s.Install().Shims()+":")
}

// Become replaces this process with the real program behind the wrappers. It returns only if that fails.
func Become(args []string) error {
	program, err := findReal(args[0])
	if err != nil {
		return err
	}
	err = host.Become(program, args)
	return fmt.Errorf("cannot run %s: %w", program, err)
}

// findReal searches PATH as a shell would, but passes over the wrappers and shims.
func findReal(name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}

	dirs, _ := project.UserDirs() // Without these folders there are no wrappers to pass over.
	allWrappers := envrc.Install{Dir: dirs.Data}.Wrappers("")
	path, found := hostfs.Tree{}.Search(os.Getenv("PATH"), []string{allWrappers}).Find(name)
	if !found {
		return "", &plan.NotFoundError{Name: name}
	}
	return path, nil
}
