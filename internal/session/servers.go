package session

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/plan"
)

// servers returns the host's servers that work in a folder which the project's boxes can write.
//
// PostgreSQL tells that its data is in use by a pid file and by System V memory, and a box can see neither the process nor
// that memory. Starting from the memory's list finds the data at any depth with no walk, and no stale pid file misleads it.
func (s *Session) servers() (found []plan.Server) {
	segments, _ := os.ReadFile("/proc/sysvipc/shm") // A kernel without it runs no such server.
	for _, pid := range creators(string(segments)) {
		dir, err := os.Readlink("/proc/" + pid + "/cwd")
		if err != nil || !hostfs.WithinAny(dir, s.Writable()) {
			continue
		}
		for _, name := range s.Policy.Profiles.System.PidFiles {
			if start, _ := store.ReadHead(os.OpenFile, filepath.Join(dir, name), 32); strings.HasPrefix(string(start), pid+"\n") {
				found = append(found, plan.Server{Dir: dir, PidFile: name})
			}
		}
	}
	return found
}

// creators returns the processes that made the segments of /proc/sysvipc/shm.
func creators(segments string) (pids []string) {
	const column = 4
	for line := range strings.Lines(segments) {
		if fields := strings.Fields(line); len(fields) > column && fields[column] != "cpid" {
			pids = append(pids, fields[column])
		}
	}
	slices.Sort(pids)
	return slices.Compact(pids)
}
