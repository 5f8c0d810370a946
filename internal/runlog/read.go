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
	"strings"
)

// Runs returns the IDs of the runs in a log, oldest first.
func Runs(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var ids []string
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), suffix); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

// Read visits a run's events from an offset on, and returns the offset from which to go on.
func Read(dir, id string, offset int64, visit func(Event)) (int64, error) {
	file, err := os.Open(filepath.Join(dir, filepath.Base(id)+suffix))
	if errors.Is(err, fs.ErrNotExist) {
		return offset, nil // It has just been pruned.
	}
	if err != nil {
		return offset, err
	}
	defer file.Close()
	lines := bufio.NewReader(io.NewSectionReader(file, offset, 1<<62))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) { // Half a line is still being written, or never will be.
			return offset, nil
		}
		if err != nil {
			return offset, err
		}
		var e Event
		if err := json.Unmarshal(line, &e); e.Version > formatVersion {
			return offset, fmt.Errorf("%s has format %d, from a newer boxenv; upgrade this one", file.Name(), e.Version)
		} else if err == nil {
			visit(e)
		}
		offset += int64(len(line))
	}
}
