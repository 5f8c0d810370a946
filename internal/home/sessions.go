package home

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
)

// This file copies into the home the sessions that an agent had in this project on the host, so that they can be
// resumed in a box. Those of other projects stay out, and none ever goes back.

const (
	// copyTimesFile has the time of the last complete copy, for each folder of the host's that sessions come from.
	copyTimesFile    = "sessions.json"
	copyTimesVersion = 1

	// headLines is the number of lines within which a session names its folder.
	headLines = 100
	// logSuffix ends the name of a session's file.
	logSuffix = ".jsonl"
)

// sessionCopier copies one agent's sessions. Its paths start at the agent's folder, on either side.
type sessionCopier struct {
	home    *Home
	agent   plan.Agent
	profile policy.Sessions
	// host is the agent's folder on the host.
	host *os.Root
	// since is the time of the last complete copy. A file that has not changed since is not copied again, even if a box
	// has deleted its copy.
	since time.Time

	// sawChange reports that some file has changed since then, in this project or another.
	sawChange bool
	gaps      []plan.Gap
}

// bringSessions copies an agent's sessions in. A failure does not stop a launch, so it returns what the box lacks.
func (h *Home) bringSessions(agent plan.Agent) []plan.Gap {
	if agent.History == "" {
		return nil
	}

	copier := &sessionCopier{home: h, agent: agent, profile: agent.Profile.Sessions}
	if err := copier.run(); err != nil {
		return append(copier.gaps, plan.Gap{
			Fact:   fmt.Sprintf("not all of %s's earlier sessions are in the box: %v", agent.Profile.Name, err),
			Fix:    "the next launch tries again",
			Repeat: true,
		})
	}

	return copier.gaps
}

func (c *sessionCopier) run() error {
	host, err := hostfs.OpenRoot(c.agent.History)
	if err != nil {
		return err
	}
	defer host.Close()
	c.host = host

	timesFile := filepath.Join(c.home.project.State(), copyTimesFile)

	return store.Locked(timesFile+".lock", func() error { return c.copyChanged(timesFile) })
}

// copyChanged copies what has changed since the time in timesFile, and moves that time on if all goes well.
func (c *sessionCopier) copyChanged(timesFile string) error {
	times, err := store.Load[map[string]time.Time](timesFile, copyTimesVersion)
	if err != nil && !errors.Is(err, store.ErrDamaged) {
		return err
	}
	times = orEmpty(times)

	// If either folder or the project's paths change, everything is considered again.
	inputs := append([]string{c.agent.History, c.agent.Dir}, c.agent.Projects...)
	key := digest([]byte(strings.Join(inputs, separator)))

	c.since = times[key]
	times[key] = time.Now()

	// A session that cannot be copied does not keep the others out.
	foldersErr := c.copyFolders()
	logsErr := c.copyLogs()
	marksErr := c.copyMarkedFolders()
	if err := errors.Join(foldersErr, logsErr, marksErr); err != nil {
		return err
	}

	// Most launches find nothing new, and are spared the write.
	if !c.sawChange {
		return nil
	}

	return store.Save(timesFile, copyTimesVersion, times)
}

// isOurs reports whether a session that ran in dir belongs to this project.
func (c *sessionCopier) isOurs(dir string) bool {
	return hostfs.Within(filepath.Clean(dir), c.home.project.Root) || slices.Contains(c.agent.Projects, dir)
}

// copyFolders is for an agent that has a folder of sessions for each path.
func (c *sessionCopier) copyFolders() error {
	if c.profile.Folders == "" {
		return nil
	}

	// If the folder cannot be listed, the agent finds no sessions there either.
	entries, _ := fs.ReadDir(c.host.FS(), c.profile.Folders)

	belowRoot := folderName(c.home.project.Root + "/")
	var projectFolders []string
	for _, path := range c.agent.Projects {
		projectFolders = append(projectFolders, folderName(path))
	}

	var errs []error
	for _, entry := range entries {
		name := entry.Name()
		isForProject := slices.Contains(projectFolders, name)

		if isForProject || strings.HasPrefix(name, belowRoot) {
			errs = append(errs, c.copyFolder(filepath.Join(c.profile.Folders, name), isForProject))
		}
	}

	return errors.Join(errs...)
}

// copyFolder copies this project's part of one folder of sessions. The folder's name does not settle whose it is, since
// ~/app-two and ~/app/two get the same one. So each session is asked where it ran.
func (c *sessionCopier) copyFolder(dir string, namedForProject bool) error {
	changed := c.changedIn(dir)
	if len(changed) == 0 {
		return nil
	}

	// What belongs to no one session, such as the agent's memory, comes only if the folder is this project's alone.
	ours, hasOthers := c.sortLogs(dir)
	allOurs := !hasOthers && (namedForProject || len(ours) > 0)

	var errs []error
	for _, path := range changed {
		// A session is a log, and a folder of the same name beside it.
		top, _, _ := strings.Cut(strings.TrimPrefix(path, dir+"/"), "/")
		log := filepath.Join(dir, strings.TrimSuffix(top, logSuffix)+logSuffix)

		if allOurs || slices.Contains(ours, log) {
			errs = append(errs, c.copy(path, path))
		}
	}

	return errors.Join(errs...)
}

// sortLogs returns this project's logs in a folder, and whether another project has any there.
func (c *sessionCopier) sortLogs(dir string) (ours []string, hasOthers bool) {
	for _, log := range c.glob(dir + "/*" + logSuffix) {
		ranIn := c.ranIn(log)

		switch {
		case ranIn == "":
		case c.isOurs(ranIn):
			ours = append(ours, log)
		default:
			hasOthers = true
		}
	}

	return ours, hasOthers
}

// copyLogs is for an agent that files the sessions of all projects together, each in one log.
func (c *sessionCopier) copyLogs() error {
	if c.profile.Logs == "" {
		return nil
	}

	// The logs' names sort by time.
	var newestAdded string
	var errs []error

	for _, log := range c.glob(c.profile.Logs) {
		if !c.hasChanged(log) || !c.isOurs(c.ranIn(log)) {
			continue
		}

		if !c.home.has(c.inHome(log)) {
			newestAdded = log
		}
		errs = append(errs, c.copy(log, log))
	}

	if newestAdded != "" && c.boxHasIndex() {
		c.gaps = append(c.gaps, plan.Gap{
			Fact: c.agent.Profile.Name + " has sessions from the host that its own index lacks, " +
				"so it does not count them as the last",
			Fix:    "resume one by its ID; the newest has " + c.field(newestAdded, c.profile.ID),
			Repeat: true,
		})
	}

	return errors.Join(errs...)
}

// boxHasIndex reports whether the agent has already listed the box's sessions, which it does only once.
func (c *sessionCopier) boxHasIndex() bool {
	return c.profile.Index != "" && len(hostfs.GlobIn(c.home.root, c.inHome(c.profile.Index))) > 0
}

// copyMarkedFolders is for an agent that has a folder for each project, with a file, the mark, that names the project.
func (c *sessionCopier) copyMarkedFolders() error {
	if c.profile.Marks == "" {
		return nil
	}

	marksInBox := hostfs.GlobIn(c.home.root, c.inHome(c.profile.Marks))

	var errs []error
	for _, mark := range c.glob(c.profile.Marks) {
		project := readMark(c.host, mark)
		if !c.isOurs(project) {
			continue
		}

		from := filepath.Dir(mark)
		to, found := c.markedFolderInBox(marksInBox, project)
		if !found {
			to = from
			errs = append(errs, c.copy(mark, mark))
		}

		for _, path := range c.changedIn(filepath.Join(from, c.profile.Chats)) {
			errs = append(errs, c.copy(path, to+strings.TrimPrefix(path, from)))
		}
	}

	return errors.Join(errs...)
}

// markedFolderInBox finds the box's folder for a project. Its name can differ from the host's, since the agent numbers
// the projects that have the same name.
func (c *sessionCopier) markedFolderInBox(marks []string, project string) (dir string, found bool) {
	for _, mark := range marks {
		if readMark(c.home.root, mark) == project {
			return strings.TrimPrefix(filepath.Dir(mark), c.agent.Dir+"/"), true
		}
	}

	return "", false
}

// readMark returns the project that a mark names. One that cannot be read names none.
func readMark(root *os.Root, mark string) string {
	data, _ := store.Read(root.OpenFile, mark, syscall.PathMax)

	return strings.TrimSpace(string(data))
}

// inHome turns a path from the agent's folder into one from the home.
func (c *sessionCopier) inHome(path string) string { return filepath.Join(c.agent.Dir, path) }

// glob returns the host's files that match a pattern. A broken pattern matches none.
func (c *sessionCopier) glob(pattern string) []string {
	paths, _ := fs.Glob(c.host.FS(), pattern)

	return paths
}

// hasChanged reports a readable, regular file of the host's that has changed since the last complete copy.
// A link does not count, since it could lead to another project's session.
func (c *sessionCopier) hasChanged(path string) bool {
	const ownerCanRead = 0o400

	info, err := c.host.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&ownerCanRead == 0 {
		return false
	}
	if hostfs.StampFromInfo(info).Before(c.since) {
		return false
	}
	c.sawChange = true

	return true
}

// changedIn returns the files at any depth of a folder of the host's that have changed.
func (c *sessionCopier) changedIn(dir string) []string {
	var changed []string

	// What cannot be listed is passed over, since the agent could not read that either.
	_ = fs.WalkDir(c.host.FS(), dir, func(path string, _ fs.DirEntry, _ error) error {
		if path != dir && c.hasChanged(path) {
			changed = append(changed, path)
		}
		return nil
	})

	return changed
}

// ranIn returns the folder in which a session began, or "".
func (c *sessionCopier) ranIn(log string) string { return c.field(log, c.profile.Path) }

// field returns the first value that a field has near the start of a log, or "".
func (c *sessionCopier) field(log, name string) string {
	file, err := c.open(log)
	if err != nil {
		return ""
	}
	defer file.Close()

	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxFile)

	for count := 0; count < headLines && lines.Scan(); count++ {
		if value := gjson.GetBytes(lines.Bytes(), name).Str; value != "" {
			return value
		}
	}

	return ""
}

// open opens a file of the host's, and does not wait if that is a pipe.
func (c *sessionCopier) open(path string) (*os.File, error) {
	return c.host.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// copy never loses what a box has written: it replaces a file only if the host's continues it.
func (c *sessionCopier) copy(from, to string) error {
	file, err := c.open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()

	info, err := file.Stat()
	if err != nil {
		return err
	}

	target := c.inHome(to)
	if !c.mayReplace(target, file, info.Size()) {
		return nil
	}

	if err := store.PutIn(c.home.root, target, 0o600, io.LimitReader(file, info.Size())); err != nil {
		return err
	}

	// The copy keeps the file's time, by which the agent finds the session to resume.
	return c.home.root.Chtimes(target, info.ModTime(), info.ModTime())
}

// mayReplace reports whether the home has nothing at target, or only the start of the host's file, which has the given
// size. What cannot be compared stays.
func (c *sessionCopier) mayReplace(target string, host *os.File, size int64) bool {
	info, err := c.home.root.Lstat(target)
	if err != nil {
		return true
	}
	if info.Size() >= size {
		return false
	}

	inBox, err := c.home.read(target, info.Size())
	if err != nil {
		return false
	}

	start := make([]byte, info.Size())
	if _, err := host.ReadAt(start, 0); err != nil {
		return false
	}

	return bytes.Equal(start, inBox)
}
