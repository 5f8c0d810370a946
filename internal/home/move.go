package home

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"unicode/utf16"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/policy"
	"boxenv/internal/project"
)

// Agents file their sessions and settings by the path of the project, each in its own way. This file rewrites those
// after a rename, so that the agents find them again. A box has written everything that it reads.

// Refile files what the agents keep in a project's home under the project's new path.
// No box of the project may be running. If Refile is cut short, it can be run again.
func Refile(p project.Project, m project.Move, agents map[string]policy.Agent) error {
	root, err := os.OpenRoot(p.Home())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer root.Close()

	r := refiler{home: &Home{project: p, root: root}, renames: repeatableRenames(m)}
	var errs []error
	for dir, agent := range agentFolders(p, agents) {
		errs = append(errs, r.refileSessionFolders(dir, agent.Sessions))
		errs = append(errs, r.refileSessionLogs(dir, agent.Sessions))
		errs = append(errs, r.refileDocuments(dir, agent))
	}
	return errors.Join(errs...)
}

// refiler rewrites the paths in one home.
type refiler struct {
	home    *Home
	renames hostfs.Renames
}

// repeatableRenames returns the renames of a move's work trees. It also maps each new path to itself, so that nothing
// is renamed twice if a new path lies under an old one.
func repeatableRenames(m project.Move) hostfs.Renames {
	renames := hostfs.Renames{}
	for _, old := range m.Roots {
		now := m.Renames.Apply(old)
		renames[now] = now
	}
	for _, old := range m.Roots {
		renames[old] = m.Renames.Apply(old)
	}
	// A worktree that git has lost has no root.
	delete(renames, "")
	return renames
}

// agentFolders returns the agent of each folder in the home that one may have used: its usual folder, and any other
// that a launch has recorded.
func agentFolders(p project.Project, agents map[string]policy.Agent) map[string]policy.Agent {
	folders := map[string]policy.Agent{}
	for _, agent := range agents {
		folders[strings.TrimPrefix(agent.Dir, "~/")] = agent
	}

	// A damaged record does not stop a move. The next launch replaces it.
	recorded, _ := store.Load[*record](filepath.Join(p.State(), recordFile), recordVersion)
	if recorded != nil {
		for dir, name := range recorded.Folders {
			folders[dir] = agents[name]
		}
	}
	return folders
}

// refileSessionFolders is for an agent that has a folder of sessions for each path.
func (r refiler) refileSessionFolders(agentDir string, sessions policy.Sessions) error {
	if sessions.Folders == "" {
		return nil
	}
	var disk hostfs.Tree
	dir := filepath.Join(r.home.root.Name(), agentDir, sessions.Folders)
	// A box may have put a link on the way, which could lead out of the home.
	if disk.Canonical(dir) != dir {
		return nil
	}

	var errs []error
	for _, entry := range disk.List(dir) {
		name := renamedFolder(entry.Name(), r.renames)
		if len(name) > syscall.NAME_MAX {
			continue
		}
		errs = append(errs, store.Merge(filepath.Join(dir, entry.Name()), filepath.Join(dir, name)))
	}
	return errors.Join(errs...)
}

// folderName returns what such an agent calls the folder of the sessions that began at path. It has a dash for all
// but ASCII letters and digits. The agent is written in JavaScript, so that is one dash for each unit of UTF-16.
func folderName(path string) string {
	var name strings.Builder
	for _, char := range path {
		isLetter := 'a' <= char && char <= 'z' || 'A' <= char && char <= 'Z'
		isDigit := '0' <= char && char <= '9'
		if isLetter || isDigit {
			name.WriteRune(char)
		} else {
			name.WriteString(strings.Repeat("-", utf16.RuneLen(char)))
		}
	}
	return name.String()
}

// renamedFolder is like Renames.Apply for a result of folderName.
func renamedFolder(name string, renames hostfs.Renames) string {
	var oldPrefix, newPrefix string
	for from, to := range renames {
		prefix := folderName(from)
		if strings.HasPrefix(name+"-", prefix+"-") && len(prefix) > len(oldPrefix) {
			oldPrefix = prefix
			newPrefix = folderName(to)
		}
	}
	return newPrefix + name[len(oldPrefix):]
}

// refileSessionLogs is for an agent that has a file of JSON lines for each session, some of which name its folder.
func (r refiler) refileSessionLogs(agentDir string, sessions policy.Sessions) error {
	if sessions.Logs == "" {
		return nil
	}

	const ownerCanRead = 0o400
	var errs []error
	for _, path := range hostfs.GlobIn(r.home.root, filepath.Join(agentDir, sessions.Logs)) {
		info, err := r.home.root.Lstat(path)
		if err != nil || !info.Mode().IsRegular() || info.Mode()&ownerCanRead == 0 {
			continue
		}
		errs = append(errs, r.refileSessionLog(path, info, sessions))
	}
	return errors.Join(errs...)
}

// refileSessionLog adds lines and changes none, because the agent's database points into the file by offset.
func (r refiler) refileSessionLog(path string, info fs.FileInfo, sessions policy.Sessions) error {
	root := r.home.root
	file, err := root.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()

	added := linesToAdd(file, sessions, r.renames)
	if added == "" {
		return nil
	}
	content := io.MultiReader(io.NewSectionReader(file, 0, info.Size()), strings.NewReader(added))
	if err := store.PutIn(root, path, info.Mode(), content); err != nil {
		return err
	}
	// The file keeps its time, by which the agent finds the session to resume.
	return root.Chtimes(path, info.ModTime(), info.ModTime())
}

// linesToAdd repeats the last line of each kind that names the session's folder, with the new path.
// It returns "" if that folder has not moved, or if the log cannot be read to its end.
func linesToAdd(log io.Reader, sessions policy.Sessions, renames hostfs.Renames) string {
	kinds := []policy.SessionLine{{If: "type=" + sessions.Type, Paths: []string{sessions.Path}}}
	kinds = append(kinds, sessions.Also...)

	lastOfKind := make([]string, len(kinds))
	var lastNumber gjson.Result
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, maxFile)
	for lines.Scan() {
		lastNumber = gjson.GetBytes(lines.Bytes(), sessions.Number)
		for i, kind := range kinds {
			field, value, _ := strings.Cut(kind.If, "=")
			if gjson.GetBytes(lines.Bytes(), field).Str == value {
				lastOfKind[i] = lines.Text()
			}
		}
	}
	if lines.Err() != nil {
		return ""
	}

	var added strings.Builder
	number := lastNumber.Int()
	for i, old := range lastOfKind {
		line := renamedLine(old, kinds[i].Paths, renames)
		if line == old {
			continue
		}
		if lastNumber.Exists() {
			number++
			line, _ = sjson.Set(line, sessions.Number, number) // It fails only for a field's name that is not valid.
		}
		added.WriteString(line + "\n")
	}
	return added.String()
}

// renamedLine applies renames to the fields of a line that contain a path, or a list of paths.
func renamedLine(line string, fields []string, renames hostfs.Renames) string {
	for _, field := range fields {
		value := gjson.Get(line, field)
		// Array gives a single value as a list of one.
		for i, item := range value.Array() {
			path := renames.Apply(item.Str)
			if path == item.Str {
				continue
			}
			at := field
			if value.IsArray() {
				at += "." + strconv.Itoa(i)
			}
			line, _ = sjson.Set(line, at, path) // It cannot fail for a field that has just been read.
		}
	}
	return line
}

// refileDocuments is for an agent whose settings files have an entry for each project.
func (r refiler) refileDocuments(agentDir string, agent policy.Agent) error {
	isUsualDir := "~/"+agentDir == agent.Dir
	var errs []error
	for _, document := range agent.Documents {
		if document.Project == nil {
			continue
		}
		path := filepath.Join(agentDir, document.File)
		if document.BesideDir && isUsualDir {
			path = filepath.Clean(document.File)
		}
		errs = append(errs, r.refileDocument(path))
	}
	return errors.Join(errs...)
}

// refileDocument moves the project's entries in one settings file. Where the new path has a setting, that stays.
func (r refiler) refileDocument(path string) error {
	// A file that cannot be read or decoded has no entries to move. The next launch deals with it.
	data, _ := store.Read(r.home.root.OpenFile, path, maxFile)
	document, _ := policy.DecodeTable(path, data)
	projects, _ := document[projectsKey].(table)

	entries := table{}
	stayed := table{}
	for old, entry := range projects {
		if now := r.renames.Apply(old); now != old {
			entries[now] = entry
		} else {
			stayed[old] = entry
		}
	}
	if len(entries) == 0 {
		return nil
	}

	// An entry without any setting would be lost in the overlay, which copies settings one by one.
	for path, entry := range stayed {
		if _, ok := entries[path]; !ok {
			entries[path] = entry
		}
	}
	overlay(entries, stayed)
	document[projectsKey] = entries

	data, err := encode(path, document)
	if err != nil {
		return err
	}
	return r.home.write(path, data, 0o600)
}
