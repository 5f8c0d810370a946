package envrc

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// Install is what direnv needs outside the project.
type Install struct {
	// Dir is boxenv's data folder, $XDG_DATA_HOME/boxenv.
	Dir string
	// Boxenv is the path of the program that the wrappers run.
	Boxenv string
}

// Wrappers returns the folder of a project's wrappers.
func (i Install) Wrappers(project string) string { return filepath.Join(i.Dir, "wrappers", project) }

// IsWrapper reports whether the program at a canonical path is one of the wrappers.
func (i Install) IsWrapper(path string) bool {
	allWrappers := filepath.Dir(i.Wrappers(fallback))
	return filepath.Dir(filepath.Dir(path)) == allWrappers
}

// WriteWrappers gives the project's folder one wrapper for each of agents and no other, and returns that folder.
func (i Install) WriteWrappers(project string, agents []string) (string, error) {
	dir := i.Wrappers(project)
	if err := checkFitsPath(dir); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return dir, err
	}

	failures := i.writeEach(dir, "run", agents)
	for _, name := range wrappersIn(dir) {
		if slices.Contains(agents, name) {
			continue
		}
		if err := store.Remove(filepath.Join(dir, name)); err != nil {
			failures = append(failures, err)
		}
	}
	return dir, errors.Join(failures...)
}

// writeEach writes for each agent a script that hands it to one of boxenv's commands. An agent without a wrapper runs
// without a box, so one failure does not stop the others.
func (i Install) writeEach(dir, command string, agents []string) (failures []error) {
	for _, agent := range agents {
		call := shellescape.QuoteCommand([]string{i.Boxenv, command, "--", agent})
		script := "#!/bin/sh\nexec " + call + " \"$@\"\n"
		if err := store.Ensure(filepath.Join(dir, agent), []byte(script), 0o700); err != nil {
			failures = append(failures, err)
		}
	}
	return failures
}

// wrappersIn lists the wrappers in a folder. A name with a dot in front is another process's half-written one.
func wrappersIn(dir string) []string {
	var names []string
	for _, entry := range (hostfs.Tree{}).List(dir) {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names
}

// checkFitsPath returns an error if a folder cannot be an entry of PATH.
func checkFitsPath(dir string) error {
	if strings.ContainsAny(dir, ":\n") {
		return fmt.Errorf("%s cannot go on PATH, because it holds a colon or a line break; set XDG_DATA_HOME", dir)
	}
	return nil
}
