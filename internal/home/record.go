package home

import (
	"errors"
	"path/filepath"

	"boxenv/internal/base/store"
	"boxenv/internal/plan"
)

const (
	// recordFile lies beside the home, where no box can write.
	recordFile    = "seeds.json"
	recordVersion = 1
)

// record is what the host last gave to a home. Each map goes by a path in the home. It has digests, and never content.
type record struct {
	// Copies has the digest of each file that was copied in.
	Copies map[string]string `json:"copies"`
	// Documents has the digest of each value that a document had on the host, by its path in that document.
	Documents map[string]map[string]string `json:"documents"`
	// Logins is true for each login file that is a copy of the host's, and not a login that was made in a box.
	Logins map[string]bool `json:"logins"`
	// LastSyncs says more of those copies. One from an earlier release has no entry until it is next synced. The load
	// cannot make one: that release did not record which tokens both sides last shared, and either side may have
	// changed its own since.
	LastSyncs map[string]lastSync `json:"ties,omitempty"`
	// Folders has the name of the agent that each folder belongs to.
	Folders map[string]string `json:"folders,omitempty"`

	// lost reports that there was no record, or a damaged one.
	lost bool
}

// lastSync is what a box's login was when it was last the same as the host's. Each field is a digest.
type lastSync struct {
	// From stands for the path of the host's file.
	From   string `json:"from"`
	Tokens string `json:"tokens"`
	// Account is empty if it was not known whose the login is.
	Account string `json:"account"`
}

// withRecord calls do with the home's record, and saves what that changes. There is one lock for all projects, since
// they share the host's login files.
func (h *Home) withRecord(do func(*record) error) error {
	lock := filepath.Join(h.project.Dirs.State, "homes.lock")
	path := filepath.Join(filepath.Dir(h.project.Home()), recordFile)

	return store.Locked(lock, func() error {
		r, err := loadRecord(path)
		if err != nil {
			return err
		}

		doErr := do(r)
		if r.lost {
			// Saving it would hide the loss from the next launch, which has to deal with it.
			return doErr
		}

		// What do has put into the home is recorded even if it has failed halfway.
		saveErr := store.Save(path, recordVersion, r)

		return errors.Join(doErr, saveErr)
	})
}

func loadRecord(path string) (*record, error) {
	r, err := store.Load[*record](path, recordVersion)
	if err != nil && !errors.Is(err, store.ErrDamaged) {
		return nil, err
	}
	if err != nil || r == nil {
		r = &record{lost: true}
	}

	r.Copies = orEmpty(r.Copies)
	r.Documents = orEmpty(r.Documents)
	r.Logins = orEmpty(r.Logins)
	r.LastSyncs = orEmpty(r.LastSyncs)
	r.Folders = orEmpty(r.Folders)

	return r, nil
}

func orEmpty[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}

	return m
}

func (r *record) hasFolderOf(agent string) bool {
	for _, owner := range r.Folders {
		if owner == agent {
			return true
		}
	}

	return false
}

// noteSync records that both the host and the box have this login now. account is a digest.
func (r *record) noteSync(agent plan.Agent, shared login, account string) {
	r.Logins[agent.Login.To] = true
	r.LastSyncs[agent.Login.To] = lastSync{From: sourceDigest(agent), Tokens: shared.tokensDigest(), Account: account}
}

// forgetLogin records that the login file at path is no copy of the host's.
func (r *record) forgetLogin(path string) {
	delete(r.Logins, path)
	delete(r.LastSyncs, path)
}

// sourceDigest stands for the path of the host's login file.
func sourceDigest(agent plan.Agent) string { return digest([]byte(agent.Login.From)) }
