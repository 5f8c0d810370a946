package runlog

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"unicode/utf8"
)

// Move takes the runs of one log to another, or the same, with each project's path as rename gives it.
// write has to replace a file in one step.
func Move(from, to string, rename func(root string) string, write func(path string, data []byte) error) error {
	for _, id := range Runs(from) {
		source, target := filepath.Join(from, id+suffix), filepath.Join(to, id+suffix)
		data, err := os.ReadFile(source)
		if err != nil {
			return err
		}
		var start Event
		first, _, _ := bytes.Cut(data, []byte("\n"))
		if json.Unmarshal(first, &start) == nil && start.Version == formatVersion && rename(start.Root()) != start.Root() {
			if start.Project, start.RawProject = rename(start.Root()), nil; !utf8.ValidString(start.Project) {
				start.RawProject = []byte(start.Project)
			}
			line, _ := json.Marshal(start) // It has just been decoded.
			data = append(line, data[len(first):]...)
		} else if source == target {
			continue
		}
		if err := write(target, data); err != nil {
			return err
		}
		if source != target {
			if err := os.Remove(source); err != nil {
				return err
			}
		}
	}
	return nil
}
