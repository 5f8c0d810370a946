package keys

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// This file chooses a project's store, and reads and writes all of the project's keys there as one item.

// Kind names a store.
type Kind string

const (
	// Keyring is the session's Secret Service, such as gnome-keyring or KeePassXC.
	Keyring Kind = "keyring"
	// File is an age-encrypted file in the vault's Dir.
	File Kind = "file"
)

// backend keeps one opaque item for each project.
type backend interface {
	// get returns nil if the project has no item.
	get(project string) ([]byte, error)
	set(project string, item []byte) error
	remove(project string) error
}

// record says which store has a project's keys. Without it, a project whose keyring is absent for a while would seem to
// have none, or would drift to the other store.
type record struct {
	Store Kind `json:"store"`
}

const (
	recordVersion = 1
	recordSuffix  = ".json"
)

// maxItem is the most that a project's keys may take in all, in bytes.
const maxItem = 512 << 10

func (v Vault) recordFile() string { return filepath.Join(v.Dir, v.Project+recordSuffix) }

func (v Vault) lockFile() string { return filepath.Join(v.Dir, v.Project+".lock") }

func (v Vault) files() ageFiles { return ageFiles{dir: v.Dir} }

// Store returns the store that has the project's keys, or "" if the project has none.
func (v Vault) Store() (Kind, error) {
	saved, err := store.Load[record](v.recordFile(), recordVersion)
	damaged := errors.Is(err, store.ErrDamaged)

	switch {
	case err != nil && !damaged:
		return "", err
	case err == nil && saved.Store != "":
		return saved.Store, nil
	case exists(v.files().path(v.Project)):
		// The record is gone or damaged, but the keys' own file shows where they are.
		return File, nil
	case damaged:
		// There was a record, so there are keys, and they are not in a file.
		return Keyring, nil
	default:
		return "", nil
	}
}

// Projects returns the projects that have keys under the same Dir.
func (v Vault) Projects() []string {
	var projects []string

	for _, entry := range (hostfs.Tree{}).List(v.Dir) {
		suffix := filepath.Ext(entry.Name())
		if suffix != recordSuffix && suffix != ageSuffix {
			continue
		}

		// A name that starts with a dot is that of a file which is still being written.
		project := strings.TrimSuffix(entry.Name(), suffix)
		if project != sharedProject && !strings.HasPrefix(entry.Name(), ".") {
			projects = append(projects, project)
		}
	}

	return slices.Compact(projects)
}

// Clear deletes every key, even if the store has lost or damaged them.
func (v Vault) Clear() error {
	return store.Locked(v.lockFile(), func() error {
		kind, err := v.Store()
		if err != nil || kind == "" {
			return err
		}

		backend, err := v.backend(kind)
		if err != nil {
			return err
		}

		// The record stays if this fails, so that the item can be found again.
		if err := backend.remove(v.Project); err != nil {
			return err
		}

		return store.Remove(v.recordFile())
	})
}

// update has change edit the project's keys, and stores the result unless it fails. No other process changes them
// meanwhile.
func (v Vault) update(change func(stored map[string]Key) error) error {
	return store.Locked(v.lockFile(), func() error {
		kind, err := v.storeForWriting()
		if err != nil {
			return err
		}

		stored, err := v.read(kind)
		if err != nil {
			return err
		}

		before, err := encode(stored)
		if err != nil {
			return err
		}
		if err := change(stored); err != nil {
			return err
		}

		// Keys that were within the limit in an earlier format may be over it in today's. They can still be removed.
		return v.write(kind, stored, max(maxItem, len(before)))
	})
}

// storeForWriting returns the project's store, and picks one for a project that has no keys yet.
func (v Vault) storeForWriting() (Kind, error) {
	kind, err := v.Store()
	if err != nil || kind != "" {
		return kind, err
	}
	if v.Prefer != "" {
		return v.Prefer, nil
	}

	// Only a session with no keyring at all gets the weaker store. A keyring that is locked or silent is an error.
	err = ProbeKeyring()
	if errors.Is(err, ErrNoKeyring) {
		return File, nil
	}

	return Keyring, err
}

// read returns the keys that a store has for the project. Without an error, the map is not nil.
func (v Vault) read(kind Kind) (map[string]Key, error) {
	backend, err := v.backend(kind)
	if err != nil {
		return nil, err
	}

	item, err := backend.get(v.Project)
	if err != nil || item == nil {
		return map[string]Key{}, err
	}

	stored, err := decode(item)
	if kind == Keyring && errors.Is(err, store.ErrDamaged) {
		err = fmt.Errorf("%w; delete the item %q in your keyring, and set the keys again", err, label(v.Project))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read this project's keys from the %s store: %w", kind, err)
	}

	return stored, nil
}

// write stores keys that take at most limit bytes. It orders its steps so that a crash never leaves a record without
// its item, which would count as lost keys.
func (v Vault) write(kind Kind, keys map[string]Key, limit int) error {
	backend, err := v.backend(kind)
	if err != nil {
		return err
	}

	if len(keys) == 0 {
		if err := store.Remove(v.recordFile()); err != nil {
			return err
		}
		return backend.remove(v.Project)
	}

	item, err := encode(keys)
	if err != nil {
		return err
	}
	if len(item) > limit {
		return fmt.Errorf("a project's keys may take %d KiB in all", maxItem>>10)
	}

	if err := backend.set(v.Project, item); err != nil {
		return err
	}

	return store.Save(v.recordFile(), recordVersion, record{Store: kind})
}

func (v Vault) backend(kind Kind) (backend, error) {
	switch kind {
	case Keyring:
		return keyringItems{dir: v.Dir}, nil
	case File:
		return v.files(), nil
	default:
		return nil, fmt.Errorf("there is no key store called %q; use %s or %s", kind, Keyring, File)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)

	return err == nil
}
