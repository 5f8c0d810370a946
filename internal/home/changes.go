package home

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
)

// Change is a file of an agent's that a box has made differ from the host's.
type Change struct {
	// File is relative to the home.
	File string
	// Settings lists the names at the top of a document under which it differs. It is empty for any other file.
	Settings []string
}

// Changes compares a home that has just been prepared with the host. With an error, it returns what it has found so
// far.
func Changes(proj project.Project, agent plan.Agent) ([]Change, error) {
	root, err := os.OpenRoot(proj.Home())
	if err != nil {
		return nil, err
	}
	defer root.Close()

	h := &Home{project: proj, root: root}

	var changes []Change
	for _, file := range agent.Copies {
		differs, err := h.copyDiffers(file)
		if err != nil {
			return changes, err
		}
		if differs {
			changes = append(changes, Change{File: file.To})
		}
	}

	for _, document := range agent.Documents {
		settings, err := h.changedSettings(agent, document)
		if err != nil {
			return changes, err
		}
		if len(settings) > 0 {
			changes = append(changes, Change{File: document.To, Settings: settings})
		}
	}

	return changes, nil
}

// copyDiffers does not count a copy that is absent, which the next launch brings back.
func (h *Home) copyDiffers(file plan.Transfer) (bool, error) {
	host, err := readHostFile(file.From, maxFile)
	if err != nil {
		return false, err
	}

	box, err := h.read(file.To, maxFile)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}

	return !bytes.Equal(box, host), nil
}

// changedSettings returns the names at the top of a document under which the box's differs from what a launch gives it.
func (h *Home) changedSettings(agent plan.Agent, document plan.Document) ([]string, error) {
	// A document of which only a part is taken is one in which the agent keeps its state. That always differs.
	if document.Only != nil {
		return nil, nil
	}

	data, err := h.read(document.To, maxFile)
	if err != nil {
		return nil, nil //nolint:nilerr // The next launch replaces a document that cannot be read.
	}

	want, err := hostView(agent, document)
	if err != nil {
		return nil, err
	}

	// A document that is damaged has none of the host's settings.
	box, _ := policy.DecodeTable(document.To, data)
	overlay(want, required(agent, document, box, nil))

	return differingNames(flatten(want), flatten(box)), nil
}

// differingNames returns the first name on each path whose leaf is not the same in both, apart from the projects.
func differingNames(ours, theirs table) []string {
	names := map[string]bool{}

	for _, leaves := range []table{ours, theirs} {
		for path := range leaves {
			name, _, _ := strings.Cut(path, separator)
			if name != projectsKey && fmt.Sprint(ours[path]) != fmt.Sprint(theirs[path]) {
				names[name] = true
			}
		}
	}

	return slices.Sorted(maps.Keys(names))
}
