package broker

import (
	"os"
	"strings"
)

// Listed returns the IDs of the runs that have a socket. Unlike Running it connects to none, so some may be dead.
func Listed(dir string) (ids []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

// Owner returns the process ID of a run's boxenv, which may be suspended, or 0 if that cannot be told.
func Owner(dir, id string) int {
	conn, err := dial(dir, id)
	if err != nil {
		return 0
	}
	defer conn.Close()
	return ownerOf(conn)
}
