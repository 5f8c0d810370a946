// Package home furnishes the folder that a project's boxes have as their home:
// mount points, the agents' settings and their logins. A box can write all of
// it, so it is only ever opened through an os.Root.
package home

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/plan"
	"boxenv/internal/project"
)

const (
	seedsFile    = "seeds.json"
	seedsVersion = 1
	maxFile      = 64 << 20
)

// Home is a project's home folder.
type Home struct {
	Gaps []plan.Gap // what Furnish has found

	project project.Project
	root    *os.Root
}

// seeds is what the host last gave the home, by path. It holds digests, never content.
type seeds struct {
	Copies    map[string]string            `json:"copies"`
	Documents map[string]map[string]string `json:"documents"`
	Logins    map[string]bool              `json:"logins"`            // the box's login is a copy of the host's
	Ties      map[string]tie               `json:"ties,omitempty"`    // where each of those came from
	Folders   map[string]string            `json:"folders,omitempty"` // the agent of each folder

	lost bool // there was no record, or a damaged one
}

// Open opens the project's home, making it on first use.
func Open(proj project.Project) (*Home, error) {
	if err := os.MkdirAll(proj.Home(), 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(proj.Home())
	return &Home{project: proj, root: root}, err
}

// Close releases the home.
func (h *Home) Close() error { return h.root.Close() }

// Furnish gives the home a plan's settings, logins, links and mount points. Keys are given only for a run on a
// terminal, where an agent would otherwise ask whether to use them.
func (h *Home) Furnish(p plan.Plan, keys map[string]string) error {
	err := h.withSeeds(func(s *seeds) error {
		// It is unknown whether a login is the host's, and one that is must not outlast a logout.
		for _, agent := range p.Agents {
			if s.lost && agent.Login.To != "" {
				_ = h.root.Remove(agent.Login.To) // What is no file is cleared below.
			}
		}
		s.lost = false
		_ = h.root.Remove(store.TempName) // A launch that was killed may have left it.
		for _, agent := range p.Agents {
			if err := h.furnishAgent(s, agent, keys); err != nil {
				return fmt.Errorf("cannot bring %s's settings into the box: %w", agent.Profile.Name, err)
			}
		}
		for _, mount := range p.Mounts {
			if parent := p.Parent(mount); parent.Source == h.root.Name() {
				if err := h.mountPoint(strings.TrimPrefix(mount.Path, parent.Path+"/"), mount); err != nil {
					return fmt.Errorf("cannot prepare the project's home %s: %w", h.project.Home(), err)
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, agent := range p.Agents { // This can take long, so it does not hold the lock of all projects.
		if err := h.bringSessions(agent); err != nil {
			h.Gaps = append(h.Gaps, plan.Gap{
				Fact: fmt.Sprintf("not all of %s's earlier sessions are in the box: %v", agent.Profile.Name, err),
				Fix:  "the next launch tries again", Repeat: true,
			})
		}
	}
	return nil
}

// claimFolder notes whose a folder is. A home from before such notes has one folder for all of an
// agent's accounts, which goes to the account that is used next.
func (h *Home) claimFolder(s *seeds, agent plan.Agent) error {
	usual, known := strings.TrimPrefix(agent.Profile.Dir, "~/"), slices.Contains(slices.Collect(maps.Values(s.Folders)), agent.Profile.Name)
	if s.Folders[agent.Dir] = agent.Profile.Name; known || agent.Dir == usual {
		return nil
	}
	if err := store.MakeDir(h.root, filepath.Dir(agent.Dir), 0o700); err != nil {
		return err
	}
	if h.root.Rename(usual, agent.Dir) == nil { // Otherwise there is none, or the account has its own.
		was := filepath.Join(usual, agent.Profile.Login.File)
		s.Logins[agent.Login.To] = s.Logins[was]
		s.untie(was)
	}
	return nil
}

func (h *Home) furnishAgent(s *seeds, agent plan.Agent, keys map[string]string) error {
	if err := h.claimFolder(s, agent); err != nil {
		return err
	}
	// This comes first, while the documents still say whose the box's login is.
	if err := h.startLogin(s, agent); err != nil {
		return err
	}
	for _, file := range agent.Copies {
		if err := h.copyIn(s, file); err != nil {
			return err
		}
	}
	for _, document := range agent.Documents {
		if err := h.merge(s, agent, document, keys); err != nil {
			return err
		}
	}
	return nil
}

// withSeeds holds one lock for all projects, since they share the host's login files.
func (h *Home) withSeeds(do func(*seeds) error) error {
	return store.Locked(filepath.Join(h.project.Dirs.State, "homes.lock"), func() error {
		path := filepath.Join(filepath.Dir(h.project.Home()), seedsFile)
		s, err := store.Load[*seeds](path, seedsVersion)
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			return err
		}
		if s == nil || err != nil {
			s = &seeds{Copies: map[string]string{}, Documents: map[string]map[string]string{}, Logins: map[string]bool{}, lost: true}
		}
		if s.Ties == nil {
			s.Ties = map[string]tie{}
		}
		if s.Folders == nil {
			s.Folders = map[string]string{}
		}
		err = do(s)
		if s.lost {
			return err
		}
		// What do has put into the home is recorded even if it has failed halfway.
		saveErr := store.Save(path, seedsVersion, s)
		return errors.Join(err, saveErr)
	})
}

// copyIn leaves the box's version alone until the host's changes.
func (h *Home) copyIn(s *seeds, file plan.Transfer) error {
	data, err := store.Read(hostfs.OpenCanonical, file.From, maxFile)
	if err != nil {
		return err
	}
	if _, err := h.root.Lstat(file.To); err == nil && s.Copies[file.To] == digest(data) {
		return nil
	}
	info, err := os.Stat(file.From)
	if err != nil {
		return err
	}
	if err := h.write(file.To, data, info.Mode().Perm()|0o600); err != nil {
		return err
	}
	s.Copies[file.To] = digest(data)
	return nil
}

// mountPoint makes what a mount needs at path. The wall would make it too,
// but refuses the run if a box has left something else in the way.
func (h *Home) mountPoint(path string, mount plan.Mount) error {
	if mount.Kind == plan.Link {
		if target, err := h.root.Readlink(path); err == nil && target == mount.Source {
			return nil
		}
		if err := store.MakeDir(h.root, filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := store.Clear(h.root, path); err != nil {
			return err
		}
		return h.root.Symlink(mount.Source, path)
	}
	if source, err := os.Stat(mount.Source); err == nil && source.IsDir() {
		return store.MakeDir(h.root, path, 0o700)
	}
	if err := store.MakeDir(h.root, filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if info, err := h.root.Lstat(path); err == nil && info.Mode().IsRegular() {
		return nil
	}
	return h.write(path, nil, 0o600)
}

// write needs the lock, or a project in which nothing runs: all writes share one name for what is not whole yet.
func (h *Home) write(path string, data []byte, mode fs.FileMode) error {
	if err := store.MakeDir(h.root, filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return store.PutSynced(h.root, path, mode, data)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
