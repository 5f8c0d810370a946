package runlog

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const suffix = ".jsonl"

// In returns the folder of the log, given a project's state folder.
func In(state string) string { return filepath.Join(state, "log") }

func runFile(dir, id string) string { return filepath.Join(dir, id+suffix) }

// NewID returns the ID of a run that starts now: the time, and four random characters.
func NewID() string {
	return time.Now().UTC().Format("20060102-150405.000-") + strings.ToLower(rand.Text()[:4])
}

// Runs returns the IDs of the runs in a log, oldest first. A log that cannot be read has none.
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

// Match returns the one of ids that the user means by typing its start, or its last four characters.
// If none fits, it returns "" and no error.
func Match(ids []string, typed string) (string, error) {
	typed = strings.ToLower(strings.TrimSpace(typed))
	if typed == "" {
		return "", nil
	}

	var fitting []string
	for _, id := range ids {
		if strings.HasPrefix(id, typed) || strings.HasSuffix(id, "-"+typed) {
			fitting = append(fitting, id)
		}
	}

	switch len(fitting) {
	case 0:
		return "", nil
	case 1:
		return fitting[0], nil
	default:
		return "", fmt.Errorf("%d runs start with %s", len(fitting), typed)
	}
}
