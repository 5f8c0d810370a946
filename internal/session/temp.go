package session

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
)

// Each run's /tmp is a folder on disk, named by the run. No two share one: a socket there, such as
// tmux's, would run one box's commands in another.

const tempDays = 7

// Temps returns the folder of those, given a project's state folder.
func Temps(state string) string { return filepath.Join(state, "tmp") }

// openTemp leaves the run a /tmp in memory if it cannot make one, so that a full disk does not stop it.
func (r *run) openTemp() {
	dir := filepath.Join(Temps(r.Project.State()), r.log.ID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		r.Say("this run's /tmp is in memory, and will not be kept: " + err.Error())
	} else {
		r.temp, r.leftInTemp = dir, sync.OnceValue(r.tidyTemp)
	}
}

// closeTemp comes once the box is gone. It says what is left that the user may want.
func (r *run) closeTemp() {
	if r.leftInTemp == nil {
		return
	}
	if names := r.leftInTemp(); len(names) > 0 {
		r.Say(fmt.Sprintf("this run's /tmp is kept for %d days in %s, with %s", tempDays, r.temp, r.log.Redact(strings.Join(ui.Few(names), ", "))))
	}
}

// tidyTemp removes the folder if it holds only mount points, and returns what is notable in it.
func (r *run) tidyTemp() (names []string) {
	defer pruneTemps(r.Project.State())
	if os.Remove(r.temp) == nil {
		return nil
	}
	_, _ = os.Chmod(r.temp, 0o700), os.Chtimes(r.temp, time.Time{}, time.Now()) // The box may have changed either.
	root, err := os.OpenRoot(r.temp)
	if err != nil {
		return nil
	}
	defer root.Close()
	for _, mount := range r.plan.Mounts {
		if path, ok := strings.CutPrefix(mount.Path, plan.Temp+"/"); ok && r.plan.Parent(mount).Path == plan.Temp {
			for path != "." && root.Remove(path) == nil {
				path = filepath.Dir(path)
			}
		}
	}
	if os.Remove(r.temp) == nil {
		return nil
	}
	return notable(root.FS(), r.Policy.Profiles.System.Temporary)
}

// notable lists the files and folders at the top of a /tmp that hold something, apart from those with a temporary name.
func notable(temp fs.FS, temporary []string) (names []string) {
	entries, _ := fs.ReadDir(temp, ".")
	for _, entry := range entries {
		if text.Matches(temporary, entry.Name()) {
			continue
		}
		if entry.IsDir() {
			if inside, _ := fs.ReadDir(temp, entry.Name()); len(inside) > 0 {
				names = append(names, entry.Name()+"/")
			}
		} else if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			names = append(names, entry.Name())
		}
	}
	return names
}

func pruneTemps(state string) {
	limit := time.Now().AddDate(0, 0, -tempDays)
	for _, entry := range (hostfs.Tree{}).List(Temps(state)) {
		// A name starts with the day on which its run began.
		day, _, _ := strings.Cut(entry.Name(), "-")
		if began, err := time.Parse("20060102", day); err != nil || began.After(limit) {
			return
		}
		dir := filepath.Join(Temps(state), entry.Name())
		if info, err := entry.Info(); err == nil && info.ModTime().Before(limit) && !slices.Contains(broker.Running(broker.In(state)), entry.Name()) {
			_ = store.RemoveAll(dir) // The next run tries again.
		}
	}
}

// KeptTemp returns where the host has what the latest run to have done so left at a path in its /tmp, or "".
func (s *Session) KeptTemp(path string) string {
	temps := Temps(s.Project.State())
	for _, entry := range slices.Backward(s.Host.Tree.List(temps)) {
		kept := filepath.Join(temps, entry.Name(), strings.TrimPrefix(path, plan.Temp))
		if found, err := s.Host.Tree.Resolve(kept); err == nil && found.Path == kept && hostfs.Within(path, plan.Temp) {
			return kept
		}
	}
	return ""
}
