package envrc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
)

// loadsName is the folder in which learn.sh keeps a record for each .envrc. A record is a list of entries, and an
// entry is three fields that each end in a NUL: the folder of the .envrc, a kind, and an absolute path.
const loadsName = "loads-v1"

// Load is what direnv has been seen to take for the .envrc in one folder, since that last changed.
type Load struct {
	// Dir is the canonical folder of the .envrc. The other paths start with it if they lie there.
	Dir string
	// Scripts lists what bash has sourced, at any depth.
	Scripts []string
	// Watched lists what direnv has watched, such as the files of dotenv.
	Watched []string
	// Path lists the folders that were added to PATH.
	Path []string
}

// Files returns the scripts and the watched files.
func (l Load) Files() []string { return slices.Concat(l.Scripts, l.Watched) }

// In returns what the same load would take in another work tree.
func (l Load) In(dir string) Load {
	return Load{
		Dir:     dir,
		Scripts: rebaseAll(l.Scripts, l.Dir, dir),
		Watched: rebaseAll(l.Watched, l.Dir, dir),
		Path:    rebaseAll(l.Path, l.Dir, dir),
	}
}

func rebaseAll(paths []string, from, to string) []string {
	var rebased []string
	for _, path := range paths {
		rebased = append(rebased, rebase(path, from, to))
	}
	return rebased
}

// Loads returns the last load of every .envrc that still exists in an enrolled project. If some records cannot be
// read, it returns the others beside the error.
func (i Install) Loads() ([]Load, error) {
	dir := filepath.Join(i.Dir, loadsName)
	records, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot tell what direnv loads: %w", err)
	}

	var loads []Load
	var failures []error
	for _, record := range records {
		data, err := os.ReadFile(filepath.Join(dir, record.Name()))
		if err != nil {
			failures = append(failures, fmt.Errorf("cannot tell what direnv loads: %w", err))
			continue
		}
		for _, load := range parseLoads(string(data)) {
			_, err := os.Lstat(filepath.Join(load.Dir, FileName))
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			loads = append(loads, load.In(hostfs.Tree{}.Canonical(load.Dir)))
		}
	}
	return loads, errors.Join(failures...)
}

// fieldsPerEntry is the number of fields in an entry of a record.
const fieldsPerEntry = 3

// parseLoads reads a record. A record is named after the end of its folder's path, so two folders with long paths that
// end alike share one.
func parseLoads(record string) []Load {
	fields := strings.Split(record, "\x00")
	// What follows the last NUL is empty, or still being written.
	fields = fields[:len(fields)-1]

	var loads []Load
	for entry := range slices.Chunk(fields, fieldsPerEntry) {
		if len(entry) < fieldsPerEntry {
			break
		}
		dir := entry[0]
		kind := entry[1]
		path := filepath.Clean(entry[2])

		if len(loads) == 0 || loads[len(loads)-1].Dir != dir {
			loads = append(loads, Load{Dir: dir})
		}
		load := &loads[len(loads)-1]
		switch kind {
		case "script":
			load.Scripts = append(load.Scripts, path)
		case "watched":
			load.Watched = append(load.Watched, path)
		case "path":
			load.Path = append(load.Path, path)
		}
	}
	return loads
}
