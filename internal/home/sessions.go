package home

import (
	"bufio"
	"bytes"
	"errors"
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
)

const (
	sessionsVersion = 1
	// A session names its folder within this many lines.
	headLines = 100
)

// history copies one agent's sessions from the host.
type history struct {
	*Home

	agent plan.Agent
	host  *os.Root
	since time.Time // what has not changed since then has been dealt with, even if the box has deleted it
	fresh bool      // something has
}

// bringSessions copies in the sessions that ran in this project on the host. None ever goes back.
func (h *Home) bringSessions(agent plan.Agent) error {
	if agent.History == "" {
		return nil
	}
	host, err := hostfs.OpenRoot(agent.History)
	if err != nil {
		return err
	}
	defer host.Close()
	path := filepath.Join(h.project.State(), "sessions.json")
	return store.Locked(path+".lock", func() error {
		done, err := store.Load[map[string]time.Time](path, sessionsVersion)
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			return err
		}
		if done == nil {
			done = map[string]time.Time{}
		}
		key := digest([]byte(strings.Join(append([]string{agent.History, agent.Dir}, agent.Projects...), separator)))
		job := &history{Home: h, agent: agent, host: host, since: done[key]}
		done[key] = time.Now()
		var errs []error // A session that cannot be copied does not keep the others out.
		errs = append(errs, job.byFolder())
		errs = append(errs, job.byLog())
		errs = append(errs, job.byMark())
		if err := errors.Join(errs...); err != nil || !job.fresh {
			return err
		}
		return store.Save(path, sessionsVersion, done)
	})
}

func (j *history) ours(dir string) bool {
	return hostfs.Within(filepath.Clean(dir), j.project.Root) || slices.Contains(j.agent.Projects, dir)
}

// byFolder asks the sessions whose they are, since ~/app-two and ~/app/two have one name.
func (j *history) byFolder() error {
	var errs []error
	folders := j.agent.Profile.Sessions.Folders
	if folders == "" {
		return nil
	}
	entries, _ := fs.ReadDir(j.host.FS(), folders) // Then there are none.
	for _, entry := range entries {
		exact := slices.ContainsFunc(j.agent.Projects, func(path string) bool { return folderName(path) == entry.Name() })
		if !exact && !strings.HasPrefix(entry.Name(), folderName(j.project.Root+"/")) {
			continue
		}
		dir := filepath.Join(folders, entry.Name())
		changed := j.changedIn(dir)
		if len(changed) == 0 {
			continue
		}
		logs, _ := fs.Glob(j.host.FS(), dir+"/*.jsonl")
		logs = slices.DeleteFunc(logs, func(log string) bool { return j.ranIn(log) == "" })
		own := slices.DeleteFunc(slices.Clone(logs), func(log string) bool { return !j.ours(j.ranIn(log)) })
		// What belongs to no one session, such as the agent's memory, comes only if the folder is this project's alone.
		whole := len(own) == len(logs) && (exact || len(own) > 0)
		for _, path := range changed {
			session, _, _ := strings.Cut(path[len(dir)+1:], "/")
			if whole || slices.Contains(own, filepath.Join(dir, strings.TrimSuffix(session, ".jsonl")+".jsonl")) {
				errs = append(errs, j.copy(path, path))
			}
		}
	}
	return errors.Join(errs...)
}

func (j *history) byLog() error {
	var errs []error
	if j.agent.Profile.Sessions.Logs == "" {
		return nil
	}
	sessions, newest := j.agent.Profile.Sessions, ""
	logs, _ := fs.Glob(j.host.FS(), sessions.Logs)
	for _, log := range logs {
		if j.changed(log) && j.ours(j.ranIn(log)) {
			if _, absent := j.root.Lstat(filepath.Join(j.agent.Dir, log)); absent != nil {
				newest = log
			}
			errs = append(errs, j.copy(log, log))
		}
	}
	index := hostfs.GlobIn(j.root, filepath.Join(j.agent.Dir, sessions.Index))
	if newest != "" && sessions.Index != "" && len(index) > 0 {
		j.Gaps = append(j.Gaps, plan.Gap{
			Fact: j.agent.Profile.Name + " has sessions from the host that its own index lacks, so it does not count them as the last",
			Fix:  "resume one by its ID; the newest has " + j.field(newest, sessions.ID), Repeat: true,
		})
	}
	return errors.Join(errs...)
}

// byMark finds the box's folder by its mark too, since the agent numbers the projects that have one name.
func (j *history) byMark() error {
	var errs []error
	sessions := j.agent.Profile.Sessions
	if sessions.Marks == "" {
		return nil
	}
	read := func(root *os.Root, mark string) string {
		data, _ := store.Read(root.OpenFile, mark, syscall.PathMax) // Then it marks no project.
		return strings.TrimSpace(string(data))
	}
	marks, _ := fs.Glob(j.host.FS(), sessions.Marks)
	inBox := hostfs.GlobIn(j.root, filepath.Join(j.agent.Dir, sessions.Marks))
	for _, mark := range marks {
		project, from, to := read(j.host, mark), filepath.Dir(mark), filepath.Dir(mark)
		if !j.ours(project) {
			continue
		}
		if at := slices.IndexFunc(inBox, func(own string) bool { return read(j.root, own) == project }); at >= 0 {
			to = strings.TrimPrefix(filepath.Dir(inBox[at]), j.agent.Dir+"/")
		} else {
			errs = append(errs, j.copy(mark, mark))
		}
		for _, path := range j.changedIn(filepath.Join(from, sessions.Chats)) {
			errs = append(errs, j.copy(path, to+path[len(from):]))
		}
	}
	return errors.Join(errs...)
}

func (j *history) changed(path string) bool {
	info, err := j.host.Lstat(path)
	changed := err == nil && info.Mode().IsRegular() && info.Mode()&0o400 != 0 && !hostfs.StampFromInfo(info).Before(j.since)
	j.fresh = j.fresh || changed
	return changed
}

func (j *history) changedIn(dir string) (paths []string) {
	_ = fs.WalkDir(j.host.FS(), dir, func(path string, _ fs.DirEntry, _ error) error { // The agent could not read the rest either.
		if path != dir && j.changed(path) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// ranIn returns the folder that a session began in, or "".
func (j *history) ranIn(log string) string { return j.field(log, j.agent.Profile.Sessions.Path) }

func (j *history) field(log, path string) string {
	file, err := j.host.OpenFile(log, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxFile)
	for i := 0; i < headLines && lines.Scan(); i++ {
		if value := gjson.GetBytes(lines.Bytes(), path).Str; value != "" {
			return value
		}
	}
	return ""
}

// copy never loses what a box has written: it replaces only a file that the host's continues.
func (j *history) copy(from, to string) error {
	file, err := j.host.OpenFile(from, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	to = filepath.Join(j.agent.Dir, to)
	if own, err := j.root.Lstat(to); err == nil {
		if own.Size() >= info.Size() {
			return nil
		}
		start := make([]byte, own.Size())
		data, boxErr := store.Read(j.root.OpenFile, to, own.Size())
		if _, err := file.ReadAt(start, 0); errors.Join(err, boxErr) != nil || !bytes.Equal(start, data) {
			return nil //nolint:nilerr // What cannot be compared stays.
		}
	}
	if err := store.PutIn(j.root, to, 0o600, io.LimitReader(file, info.Size())); err != nil {
		return err
	}
	return j.root.Chtimes(to, info.ModTime(), info.ModTime()) // The newest is the one to resume.
}
