package guard

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
)

// This file finds the new programs in the project's folders on PATH.

// programs lists the files that can be executed in those folders.
func (b *Baseline) programs() []string {
	var found []string
	for _, dir := range b.OnPath {
		b.restoreAccess(dir)
		for _, entry := range disk.List(dir) {
			info, err := entry.Info()
			if err != nil {
				// The file has just been removed.
				continue
			}
			if !info.IsDir() && info.Mode()&0o111 != 0 {
				found = append(found, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return found
}

// programEdits returns the new programs that would run in the place of others.
func (g *Guard) programEdits(trees workTrees) []*edit {
	atLaunch := setOf(g.Programs)
	var edits []*edit
	for _, program := range g.programs() {
		if atLaunch[program] || !g.shadows(filepath.Base(program)) || g.Allows(program) {
			continue
		}
		path, ok := g.pathToHold(program)
		if !ok {
			continue
		}
		if slices.ContainsFunc(edits, func(e *edit) bool { return e.path == path }) {
			// One link can bring a whole folder of programs.
			continue
		}

		now := version{name: trees.name(path), content: read(path)}
		if g.verdictOn(path, now) == accepted {
			continue
		}
		edits = append(edits, &edit{
			path:      path,
			physical:  path,
			was:       nothing,
			now:       now,
			ruling:    holdIt,
			reason:    reasonProgram,
			isProgram: true,
		})
	}
	return edits
}

// shadows reports whether a new program with this name would run without the user having meant it.
func (s Scope) shadows(name string) bool {
	if len(s.HostPath) == 0 {
		// The host's programs are not known, so any name may be one of theirs.
		return true
	}
	if strings.HasPrefix(name, "git-") || name == "boxenv" {
		// Git and its hooks try these whether or not they are installed.
		return true
	}
	for _, dir := range s.HostPath {
		if disk.Exists(filepath.Join(dir, name)) {
			return true
		}
	}
	return false
}

// pathToHold returns what has to be taken out of the project for a program to be gone. That is its file, or the link by
// which its folder leads out of the project. ok is false if no part of the program's path is in the project.
func (s Scope) pathToHold(program string) (path string, ok bool) {
	physical := physicalPath(program)
	if hostfs.Within(physical, s.Root) {
		return physical, true
	}

	dir, _ := disk.Resolve(filepath.Dir(program)) // The links on the way are listed even if one leads nowhere.
	for _, link := range dir.Links {
		if hostfs.Within(link.Path, s.Root) {
			return link.Path, true
		}
	}
	return "", false
}

// isOfVirtualEnv reports whether a program is the python or pip of a folder such as .venv/bin. An agent that has just
// made the environment needs them, and whoever puts that folder on PATH expects them there. So they are held only when
// the run ends.
func isOfVirtualEnv(program string) bool {
	return regexp.MustCompile(`/\.?venv/bin/(python|pip)[0-9.]*\z`).MatchString(program)
}

func setOf(members []string) map[string]bool {
	set := make(map[string]bool, len(members))
	for _, member := range members {
		set[member] = true
	}
	return set
}
