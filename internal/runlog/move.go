package runlog

import (
	"bytes"
	"encoding/json"
	"os"

	"boxenv/internal/base/store"
)

// Move takes the runs of the log from into the log to, which may be the same one. newRoot gives the path that each
// run's work tree has now. If Move is cut short, it can be run again.
func Move(from, to string, newRoot func(old string) string) error {
	for _, id := range Runs(from) {
		if err := moveRun(runFile(from, id), runFile(to, id), newRoot); err != nil {
			return err
		}
	}
	return nil
}

func moveRun(source, target string, newRoot func(old string) string) error {
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	data, err = withNewRoot(data, newRoot)
	if err != nil {
		return err
	}

	if err := store.Ensure(target, data, 0o600); err != nil {
		return err
	}
	if source == target {
		return nil
	}
	return os.Remove(source)
}

// withNewRoot returns a run's log with the new path in its first event, which is the only one that has the path.
// A log whose first event is damaged, or from a newer boxenv, stays as it is.
func withNewRoot(data []byte, newRoot func(old string) string) ([]byte, error) {
	first, _, _ := bytes.Cut(data, []byte("\n"))
	var start Event
	isReadable := json.Unmarshal(first, &start) == nil && start.Version == formatVersion
	if !isReadable {
		return data, nil
	}
	root := newRoot(start.Root())
	if root == start.Root() {
		return data, nil
	}

	start.setRoot(root)
	line, err := json.Marshal(start)
	if err != nil {
		return nil, err
	}
	return append(line, data[len(first):]...), nil
}
