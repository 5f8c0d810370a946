package survey

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/plan"
)

// Servers returns the host's servers that keep their data in a folder which the project's boxes can write.
//
// PostgreSQL tells that its data is in use by a pid file and by System V shared memory. A box sees neither the process
// nor that memory, so a second server there would start on the same data and corrupt it. The search starts from the
// kernel's list of that memory, which finds the data at any depth with no walk, and is not misled by a stale pid file.
func (s Surveyor) Servers() []plan.Server {
	segments, err := os.ReadFile("/proc/sysvipc/shm")
	if err != nil {
		return nil // A kernel without System V memory runs no such server.
	}

	var servers []plan.Server
	for _, pid := range creators(string(segments)) {
		// The server works in its data folder. Another user's process cannot be read, nor can its data be written.
		dir, err := os.Readlink("/proc/" + pid + "/cwd")
		if err != nil || !hostfs.WithinAny(dir, s.Writable()) {
			continue
		}
		for _, name := range s.Policy.Profiles.System.PidFiles {
			if startsWithPid(filepath.Join(dir, name), pid) {
				servers = append(servers, plan.Server{Dir: dir, PidFile: name})
			}
		}
	}
	return servers
}

// startsWithPid reports a file whose first line is pid. One that cannot be read has no such line.
func startsWithPid(path, pid string) bool {
	const enoughForAPid = 32
	head, _ := store.ReadHead(os.OpenFile, path, enoughForAPid)
	return strings.HasPrefix(string(head), pid+"\n")
}

// creators returns the IDs of the processes that have made the segments in /proc/sysvipc/shm, each once.
func creators(segments string) []string {
	const (
		column  = 4
		heading = "cpid"
	)
	var pids []string
	for line := range strings.Lines(segments) {
		fields := strings.Fields(line)
		if len(fields) > column && fields[column] != heading {
			pids = append(pids, fields[column])
		}
	}
	slices.Sort(pids)
	return slices.Compact(pids)
}
