// Package home prepares the folder that a project's boxes have as their home: the agents' settings, logins and earlier
// sessions, and the mount points. While a box runs, it passes refreshed logins between that home and the host.
//
// A box can write all of the home, links included. So the home is only ever opened through an os.Root, and nothing goes
// from it to the host but the refreshed tokens of a login that came from there.
package home

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/plan"
	"boxenv/internal/project"
)

// maxFile is the size of the largest settings file that is read, and of the longest line of a session.
const maxFile = 64 << 20

// Home is a project's home folder.
type Home struct {
	project project.Project
	root    *os.Root
}

// Open opens the project's home, and makes it on first use.
func Open(proj project.Project) (*Home, error) {
	if err := os.MkdirAll(proj.Home(), 0o700); err != nil {
		return nil, err
	}

	root, err := os.OpenRoot(proj.Home())
	if err != nil {
		return nil, err
	}

	return &Home{project: proj, root: root}, nil
}

// Close releases the home.
func (h *Home) Close() error { return h.root.Close() }

// Prepare gives the home a plan's settings, logins, sessions, links and mount points. It returns what the box will
// lack.
//
// keys has the values of the keys that an agent should take as approved. Give them only for a run on a terminal, where
// the agent would otherwise ask whether to use them.
func (h *Home) Prepare(p plan.Plan, keys map[string]string) ([]plan.Gap, error) {
	err := h.withRecord(func(r *record) error { return h.prepareLocked(r, p, keys) })
	if err != nil {
		return nil, err
	}

	// Copying sessions can take long, so it is done without the lock that all projects share.
	var gaps []plan.Gap
	for _, agent := range p.Agents {
		gaps = append(gaps, h.bringSessions(agent)...)
	}

	return gaps, nil
}

func (h *Home) prepareLocked(r *record, p plan.Plan, keys map[string]string) error {
	if r.lost {
		h.dropLogins(p.Agents)
		r.lost = false
	}

	// A launch that was killed may have left this. There is usually none, and one that stays makes a write fail below.
	_ = h.root.Remove(store.TempName)

	for _, agent := range p.Agents {
		if err := h.prepareAgent(r, agent, keys); err != nil {
			return fmt.Errorf("cannot bring %s's settings into the box: %w", agent.Profile.Name, err)
		}
	}

	if err := h.makeMountPoints(p); err != nil {
		return fmt.Errorf("cannot prepare the project's home %s: %w", h.project.Home(), err)
	}

	return nil
}

// dropLogins is for a home without a record. Any login in it may be a copy of the host's, and such a copy must not
// outlast a logout there.
func (h *Home) dropLogins(agents []plan.Agent) {
	for _, agent := range agents {
		if agent.Login.To != "" {
			// If what is there is no file, prepareLogin clears it.
			_ = h.root.Remove(agent.Login.To)
		}
	}
}

func (h *Home) prepareAgent(r *record, agent plan.Agent, keys map[string]string) error {
	if err := h.claimFolder(r, agent); err != nil {
		return err
	}

	// The login comes before the documents, while the box's still say whose its login is.
	if err := h.prepareLogin(r, agent); err != nil {
		return err
	}

	for _, file := range agent.Copies {
		if err := h.copyIn(r, file); err != nil {
			return err
		}
	}
	for _, document := range agent.Documents {
		if err := h.merge(r, agent, document, keys); err != nil {
			return err
		}
	}

	return nil
}

// claimFolder records which agent a folder of the home belongs to.
//
// Each of an agent's accounts has a folder of its own. A home from before that has only the agent's usual folder, and
// no record of it. Only a launch can tell which account is in use, so that folder is migrated here, to the first that
// is.
func (h *Home) claimFolder(r *record, agent plan.Agent) error {
	isMigrated := r.hasFolderOf(agent.Profile.Name)
	r.Folders[agent.Dir] = agent.Profile.Name

	usual := strings.TrimPrefix(agent.Profile.Dir, "~/")
	if isMigrated || agent.Dir == usual {
		return nil
	}

	if err := h.makeParent(agent.Dir); err != nil {
		return err
	}

	// The rename fails if there is no usual folder, or if the account has its own. Then there is nothing to migrate.
	if err := h.root.Rename(usual, agent.Dir); err == nil {
		oldLogin := filepath.Join(usual, agent.Profile.Login.File)
		r.Logins[agent.Login.To] = r.Logins[oldLogin]
		r.forgetLogin(oldLogin)
	}

	return nil
}

// copyIn gives the box one of the host's files. It leaves the box's version alone until the host's changes.
func (h *Home) copyIn(r *record, file plan.Transfer) error {
	data, err := readHostFile(file.From, maxFile)
	if err != nil {
		return err
	}
	sum := digest(data)

	if r.Copies[file.To] == sum && h.has(file.To) {
		return nil
	}

	info, err := os.Stat(file.From)
	if err != nil {
		return err
	}
	if err := h.write(file.To, data, info.Mode().Perm()|0o600); err != nil {
		return err
	}
	r.Copies[file.To] = sum

	return nil
}

// makeMountPoints makes what the mounts that lie directly in the home need there. The wall would make that too, but
// refuses the run if a box has left something else in the way.
func (h *Home) makeMountPoints(p plan.Plan) error {
	for _, mount := range p.Mounts {
		parent := p.Parent(mount)
		if parent.Source != h.root.Name() {
			continue
		}

		path := strings.TrimPrefix(mount.Path, parent.Path+"/")
		if err := h.makeMountPoint(path, mount); err != nil {
			return err
		}
	}

	return nil
}

func (h *Home) makeMountPoint(path string, mount plan.Mount) error {
	if mount.Kind == plan.Link {
		return h.ensureLink(path, mount.Source)
	}

	if source, err := os.Stat(mount.Source); err == nil && source.IsDir() {
		return store.MakeDir(h.root, path, 0o700)
	}

	return h.ensureFile(path)
}

func (h *Home) ensureLink(path, target string) error {
	if current, err := h.root.Readlink(path); err == nil && current == target {
		return nil
	}

	if err := h.clear(path); err != nil {
		return err
	}

	return h.root.Symlink(target, path)
}

func (h *Home) ensureFile(path string) error {
	if err := h.makeParent(path); err != nil {
		return err
	}

	if info, err := h.root.Lstat(path); err == nil && info.Mode().IsRegular() {
		return nil
	}

	return h.write(path, nil, 0o600)
}

// has reports whether there is anything at a path in the home.
func (h *Home) has(path string) bool {
	_, err := h.root.Lstat(path)

	return err == nil
}

// read returns a regular file of the home's, of at most limit bytes.
func (h *Home) read(path string, limit int64) ([]byte, error) {
	return store.Read(h.root.OpenFile, path, limit)
}

// readHostFile returns a file of the host's. The plan has made its path canonical, so a link on the way is new, and may
// be a box's. None is followed.
func readHostFile(path string, limit int64) ([]byte, error) {
	return store.Read(hostfs.OpenCanonical, path, limit)
}

// makeParent makes the folders above a path real ones, whatever a box has put in their place.
func (h *Home) makeParent(path string) error { return store.MakeDir(h.root, filepath.Dir(path), 0o700) }

// clear frees a path for a new file or link. What a box has left there is kept under another name.
func (h *Home) clear(path string) error {
	if err := h.makeParent(path); err != nil {
		return err
	}

	return store.Clear(h.root, path)
}

// write replaces a file in one step. All writes share one temporary name, so the caller has to have the lock of
// withRecord, or a project in which nothing runs.
func (h *Home) write(path string, data []byte, mode fs.FileMode) error {
	if err := h.makeParent(path); err != nil {
		return err
	}

	return store.PutSynced(h.root, path, mode, data)
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)

	return hex.EncodeToString(sum[:])
}
