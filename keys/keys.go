// Package keys stores each project's secrets, in the Secret Service or in an
// age-encrypted file. No error from this package holds a value.
package keys

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"boxenv/internal/base/keyrule"
	"boxenv/internal/base/store"
)

// Kind names a store.
type Kind string

// The stores.
const (
	Keyring Kind = "keyring"
	File    Kind = "file"
)

// formatVersion is the version of a project's record and of its set of keys.
const formatVersion = 1

// maxTotal is the most that a project's keys may take in all, in bytes.
const maxTotal = 512 << 10

// ErrLost reports that a project has keys, but its store no longer holds them.
var ErrLost = errors.New("this project's keys are missing from its store")

// NotFoundError reports a key that the project does not have.
type NotFoundError struct{ Name string }

func (e *NotFoundError) Error() string { return "this project has no key called " + e.Name }

// backend holds one opaque item per project. get returns nil if there is none.
type backend interface {
	get(project string) ([]byte, error)
	set(project string, item []byte) error
	remove(project string) error
}

// Vault is one project's keys. It is safe to use from several processes at once.
type Vault struct {
	Dir     string // a private folder, shared by all projects
	Project string // fit for a file name
	// Prefer picks the store of a project that has no keys yet. If it is empty,
	// that is the keyring where a Secret Service exists, and the file elsewhere.
	Prefer Kind
}

// record is kept beside the store, so that a project never drifts to another one.
type record struct {
	Store Kind `json:"store"`
}

// Store returns the store that holds the project's keys, or "" if it has none.
func (v Vault) Store() (Kind, error) {
	r, err := store.Load[record](v.file(".json"), formatVersion)
	if r.Store != "" && err == nil || err != nil && !errors.Is(err, store.ErrDamaged) {
		return r.Store, err
	}
	// The record is gone or damaged. A file shows the one store, and a damaged record without one the other.
	if _, statErr := os.Lstat(ageFiles{v.Dir}.file(v.Project)); statErr == nil {
		return File, nil
	} else if err != nil {
		return Keyring, nil
	}
	return "", nil
}

// Load returns the value of every key, sealed or not, apart from those with a command.
func (v Vault) Load() (map[string]string, error) {
	all, err := v.Keys()
	return Values(all), err
}

// Keys returns every key. A project without keys needs no store.
func (v Vault) Keys() (map[string]Key, error) {
	stored, err := v.Stored()
	if err != nil {
		return stored, err
	}
	all, err := v.resolve(stored)
	if err != nil {
		return all, err
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if all[name].Garbled {
			return all, &GarbledError{Name: name, Shared: all[name].Shared}
		}
	}
	return all, nil
}

// Stored is Keys, with only a mark for each shared key.
func (v Vault) Stored() (map[string]Key, error) {
	v.RewriteOldItems()
	kind, err := v.Store()
	if err != nil || kind == "" {
		return map[string]Key{}, err
	}
	values, err := v.read(kind)
	if err == nil && len(values) == 0 {
		// Another process may have just removed the last key.
		if kind, err = v.Store(); err == nil && kind != "" {
			err = v.lost(kind)
		}
	}
	return values, err
}

func (v Vault) lost(kind Kind) error {
	if kind == File {
		return fmt.Errorf("%w: %s is gone", ErrLost, ageFiles{v.Dir}.file(v.Project))
	}
	return ErrLost
}

// Set stores all of values or none, beside the keys already there. A key that is sealed stays so.
func (v Vault) Set(values map[string]string) error {
	_, err := v.SetSealed(values, func(_ string, old Key) []string { return old.Hosts })
	return err
}

// SetSealed is Set, with each key sealed for the hosts that hostsFor returns. It returns the keys as stored.
func (v Vault) SetSealed(values map[string]string, hostsFor func(name string, old Key) []string) (map[string]Key, error) {
	set := map[string]Key{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if err := CheckName(name); err != nil {
			return nil, err
		}
		if err := keyrule.CheckValue(name, values[name]); err != nil {
			return nil, err
		}
		set[name] = Key{Value: values[name]}
	}
	return v.set(set, hostsFor)
}

func (v Vault) set(set map[string]Key, hostsFor func(name string, old Key) []string) (map[string]Key, error) {
	return set, v.update(func(stored map[string]Key) error {
		for _, name := range slices.Sorted(maps.Keys(set)) {
			old, err := v.resolve(map[string]Key{name: stored[name]}) // A key that replaces a shared one keeps its seal.
			if _, gone := errors.AsType[*NotSharedError](err); err != nil && !gone {
				return err
			}
			key := set[name]
			key.Hosts = hostsFor(name, old[name])
			if err := key.checkSeal(name); err != nil {
				return err
			}
			set[name] = key
		}
		maps.Copy(stored, set)
		return nil
	})
}

// Remove deletes one key.
func (v Vault) Remove(name string) error {
	if kind, err := v.Store(); err == nil && kind == "" {
		return &NotFoundError{name}
	}
	return v.update(func(stored map[string]Key) error {
		if _, ok := stored[name]; !ok && len(stored) > 0 {
			return &NotFoundError{name}
		}
		delete(stored, name)
		return nil
	})
}

// MoveFrom takes over every key of another project and returns their names.
// It replaces no key, and can be run again if it is interrupted.
func (v Vault) MoveFrom(from Vault) ([]string, error) {
	if v.Project == from.Project {
		return nil, errors.New("that is this project")
	}
	kind, err := from.Store()
	// A move that was cut short may have removed the record, and left the item for the next project at that path.
	own, _ := v.Store() // The update reports it.
	recorded := kind != ""
	if _, statErr := os.Lstat(from.file(".lock")); statErr == nil && !recorded && own == Keyring {
		kind, from.Prefer = Keyring, Keyring
	}
	if err != nil || kind == "" {
		return nil, err
	}
	if v.Prefer == "" {
		v.Prefer = kind
	}
	var names []string
	err = from.update(func(moving map[string]Key) error {
		if names = slices.Sorted(maps.Keys(moving)); len(names) == 0 && recorded {
			return from.lost(kind)
		} else if len(names) == 0 {
			return nil
		}
		defer clear(moving)
		return v.update(func(stored map[string]Key) error {
			for _, name := range names {
				if old, ok := stored[name]; ok && !reflect.DeepEqual(old, moving[name]) {
					return fmt.Errorf("this project already has a different %s; remove one of the two first", name)
				}
			}
			maps.Copy(stored, moving)
			return nil
		})
	})
	return names, err
}

func (v Vault) locked(do func() error) error { return store.Locked(v.file(".lock"), do) }

func (v Vault) forget() error { return store.Remove(v.file(".json")) }

func (v Vault) update(change func(map[string]Key) error) error {
	return v.locked(func() error {
		kind, err := v.Store()
		if err == nil && kind == "" {
			kind, err = v.pick()
		}
		if err != nil {
			return err
		}
		values, err := v.read(kind)
		if err != nil {
			return err
		}
		if err := change(values); err != nil {
			return err
		}
		return v.write(kind, values)
	})
}

func (v Vault) pick() (Kind, error) {
	if v.Prefer != "" {
		return v.Prefer, nil
	}
	err := ProbeKeyring()
	if errors.Is(err, ErrNoKeyring) {
		return File, nil
	}
	return Keyring, err
}

func (v Vault) read(kind Kind) (map[string]Key, error) {
	backend, err := v.backend(kind)
	if err != nil {
		return nil, err
	}
	item, err := backend.get(v.Project)
	if err != nil || item == nil {
		return map[string]Key{}, err
	}
	values, err := decode(item)
	if kind == Keyring && errors.Is(err, store.ErrDamaged) {
		err = fmt.Errorf("%w; delete the item %q in your keyring, and set the keys again", err, label(v.Project))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read this project's keys from the %s store: %w", kind, err)
	}
	if values == nil {
		values = map[string]Key{}
	}
	return values, nil
}

// write orders its steps so that the record never names a store without the item.
func (v Vault) write(kind Kind, values map[string]Key) error {
	backend, err := v.backend(kind)
	if err != nil {
		return err
	}
	if len(values) == 0 {
		if err := v.forget(); err != nil {
			return err
		}
		return backend.remove(v.Project)
	}
	item, err := encode(values)
	if err != nil {
		return err
	}
	if len(item) > maxTotal {
		return fmt.Errorf("a project's keys may take %d KiB in all", maxTotal>>10)
	}
	if err := backend.set(v.Project, item); err != nil {
		return err
	}
	return store.Save(v.file(".json"), formatVersion, record{kind})
}

func (v Vault) backend(kind Kind) (backend, error) {
	switch kind {
	case Keyring:
		return secretService{v.Dir}, nil
	case File:
		return ageFiles{v.Dir}, nil
	}
	return nil, fmt.Errorf("there is no key store called %q; use %s or %s", kind, Keyring, File)
}

func (v Vault) file(suffix string) string { return filepath.Join(v.Dir, v.Project+suffix) }
