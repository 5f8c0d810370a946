// Package tempdir keeps each run's /tmp, which is a folder on the host's disk that is named by the run. What a run
// leaves there is kept for some days.
//
// No two runs share one. A socket in it, such as tmux's, would run one box's commands in another.
package tempdir

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/broker"
	"boxenv/internal/plan"
	"boxenv/internal/runlog"
)

// keptDays is how long a folder is kept after its run.
const keptDays = 7

// In returns the folder that has those of a project's runs, given the project's state folder.
func In(state string) string { return filepath.Join(state, "tmp") }

// Dir is one run's /tmp.
type Dir struct {
	// Path is the host's folder. It is empty if none could be made, and the box's /tmp is then in memory.
	Path string

	user  ui.UI
	log   *runlog.Log
	state string
	// temporary has patterns for the names that tools leave behind, which are not worth a message.
	temporary []string

	isTidied bool
	tidying  sync.WaitGroup
	// notable has the names in the folder that the user may want, once it is tidied.
	notable []string
}

// Open makes the folder for the run that has a log. If that fails it says so, and the run goes on with a /tmp in
// memory, so that a full disk does not stop it.
func Open(user ui.UI, inputs plan.Inputs, log *runlog.Log) *Dir {
	d := &Dir{user: user, log: log, state: inputs.Project.State(), temporary: inputs.Policy.Profiles.System.Temporary}
	path := filepath.Join(In(d.state), log.ID)
	if err := os.MkdirAll(path, 0o700); err != nil {
		user.Say("this run's /tmp is in memory, and will not be kept: " + err.Error())
		return d
	}
	d.Path = path
	return d
}

// BeginTidying clears up in the background, once nothing runs in the box that had a plan. Only its first call counts.
func (d *Dir) BeginTidying(box plan.Plan) {
	if d.Path == "" || d.isTidied {
		return
	}
	d.isTidied = true
	d.tidying.Go(func() {
		d.notable = d.tidy(box)
		prune(d.state)
	})
}

// Close waits for the tidying, and says what is left that the user may want.
func (d *Dir) Close() {
	d.BeginTidying(plan.Plan{}) // If it has not begun, no box was made, and there is no mount point to remove.
	d.tidying.Wait()
	if len(d.notable) == 0 {
		return
	}
	names := d.log.Redact(strings.Join(ui.Few(d.notable), ", ")) // A box may have put a key into a name.
	d.user.Say(fmt.Sprintf("this run's /tmp is kept for %d days in %s, with %s", keptDays, d.Path, names))
}

// tidy removes the folder if it has nothing but the box's mount points. Otherwise it returns the notable names in it.
func (d *Dir) tidy(box plan.Plan) []string {
	if os.Remove(d.Path) == nil {
		return nil
	}

	// The box may have changed the folder's mode, or its time, from which its days are counted. If this fails, the
	// folder is only pruned at another time.
	_ = os.Chmod(d.Path, 0o700)
	_ = os.Chtimes(d.Path, time.Time{}, time.Now())

	// The box has written this folder, so no link in it may lead out.
	root, err := os.OpenRoot(d.Path)
	if err != nil {
		return nil
	}
	defer root.Close()

	removeMountPoints(root, box)
	if os.Remove(d.Path) == nil {
		return nil
	}
	return notable(root.FS(), d.temporary)
}

// removeMountPoints removes what was made in a /tmp to mount other things on, with the empty folders around it.
func removeMountPoints(root *os.Root, box plan.Plan) {
	for _, mount := range box.Mounts {
		path, isInTemp := strings.CutPrefix(mount.Path, plan.Temp+"/")
		if !isInTemp || box.Parent(mount).Path != plan.Temp {
			continue
		}
		for ; path != "."; path = filepath.Dir(path) {
			if err := root.Remove(path); err != nil {
				break // The box has put something of its own there.
			}
		}
	}
}

// notable lists the files and folders at the top of a /tmp that are not empty and have no temporary name.
func notable(temp fs.FS, temporary []string) []string {
	var names []string
	entries, _ := fs.ReadDir(temp, ".") // What cannot be read is kept all the same, only without a message.
	for _, entry := range entries {
		if text.Matches(temporary, entry.Name()) {
			continue
		}
		if entry.IsDir() {
			inside, _ := fs.ReadDir(temp, entry.Name())
			if len(inside) > 0 {
				names = append(names, entry.Name()+"/")
			}
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			names = append(names, entry.Name())
		}
	}
	return names
}

// prune removes the folders of the runs that ended more than keptDays ago.
func prune(state string) {
	limit := time.Now().AddDate(0, 0, -keptDays)
	for _, entry := range (hostfs.Tree{}).List(In(state)) {
		// A name starts with the day on which its run began, and the list is sorted, so the rest are newer still.
		day, _, _ := strings.Cut(entry.Name(), "-")
		began, err := time.Parse("20060102", day)
		if err != nil || began.After(limit) {
			return
		}

		info, err := entry.Info()
		if err != nil || !info.ModTime().Before(limit) {
			continue
		}
		if slices.Contains(broker.Running(broker.In(state)), entry.Name()) {
			continue
		}
		_ = store.RemoveAll(filepath.Join(In(state), entry.Name())) // The next run tries again.
	}
}

// Find returns where the host has what a run has left at a path in its /tmp, or "" if none has. The latest run counts.
func Find(inputs plan.Inputs, path string) string {
	if !hostfs.Within(path, plan.Temp) {
		return ""
	}

	all := In(inputs.Project.State())
	for _, entry := range slices.Backward(inputs.Host.Tree.List(all)) {
		kept := filepath.Join(all, entry.Name(), strings.TrimPrefix(path, plan.Temp))
		// A path with a link in it does not count, because the box has chosen where that leads.
		if found, err := inputs.Host.Tree.Resolve(kept); err == nil && found.Path == kept {
			return kept
		}
	}
	return ""
}
