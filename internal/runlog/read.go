package runlog

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Read visits a run's events from an offset on, and returns the offset from which to go on later.
// It skips a line that is damaged. A run that has been pruned has no events.
func Read(dir, id string, offset int64, visit func(Event)) (int64, error) {
	// The ID may have been typed, or have come from the page, and must not lead out of the log.
	file, err := os.Open(runFile(dir, filepath.Base(id)))
	if errors.Is(err, fs.ErrNotExist) {
		return offset, nil
	}
	if err != nil {
		return offset, err
	}
	defer file.Close()

	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return offset, err
	}
	lines := bufio.NewReader(file)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			// A last line without its end is still being written, or its run was killed.
			return offset, nil
		}
		if err != nil {
			return offset, err
		}

		var e Event
		decodeErr := json.Unmarshal(line, &e)
		if e.Version > formatVersion {
			return offset, fmt.Errorf("%s has format %d, from a newer boxenv; upgrade this one", file.Name(), e.Version)
		}
		if decodeErr == nil {
			e.migrate()
			visit(e)
		}
		offset += int64(len(line))
	}
}

// Summary is how a run began and ended.
type Summary struct {
	// Start is the first event. If the run was later granted writing, it has that grant's checkpoint and access.
	Start Event
	// Exit is nil while the run goes on, or if it was killed.
	Exit *Event
	// Refused counts the connections that were refused.
	Refused int
	// Held counts the files that the guard has taken.
	Held   int
	Undone bool
}

// Summarise reads a run's log. If that fails, the summary tells of the events before the failure.
func Summarise(dir, id string) Summary {
	var summary Summary
	_, _ = Read(dir, id, 0, summary.add)
	return summary
}

func (s *Summary) add(e Event) {
	switch e.Kind { //nolint:exhaustive // The other kinds are no part of a summary.
	case Started:
		s.Start = e
	case Granted:
		if e.Checkpoint != "" {
			s.Start.Checkpoint = e.Checkpoint
			s.Start.Access = "writable"
		}
	case Exited:
		s.Exit = &e
	case Refused:
		s.Refused++
	case Held:
		s.Held++
	case Undone:
		s.Undone = true
	case Redone:
		s.Undone = false
	}
}

// Outline returns a run's first event, and whether the run may have changed something.
func Outline(dir, id string) (start Event, changed bool) {
	s := Summarise(dir, id)
	if s.Exit != nil {
		return s.Start, s.Exit.Changed != ""
	}
	// Without an end, all that is known is whether it could write.
	return s.Start, s.Start.Checkpoint != ""
}
