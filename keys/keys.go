// Package keys stores each project's secrets, in the desktop's keyring or in an age-encrypted file.
//
// A Vault is one project's keys. A key has a value of its own, or names a command that prints the value, or refers to
// a key that all projects can share. It can be sealed for some hosts, which then are the only ones to get its value.
//
// No error from this package contains a value.
package keys

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"boxenv/internal/base/keyrule"
)

// Vault is one project's keys. It is safe to use from several processes at once.
type Vault struct {
	// Dir is a private folder that all projects share.
	Dir string
	// Project identifies the project, and has to be fit for a file's name.
	Project string
	// Prefer picks the store of a project that has no keys yet. If it is empty, that is the keyring where a Secret
	// Service exists, and the file elsewhere.
	Prefer Kind
}

// ErrLost reports that a project has keys, but its store no longer has them.
var ErrLost = errors.New("this project's keys are missing from its store")

// NotFoundError reports a key that the project does not have.
type NotFoundError struct{ Name string }

func (e *NotFoundError) Error() string { return "this project has no key called " + e.Name }

// Load returns the value of every key, sealed or not, apart from those with a command.
func (v Vault) Load() (map[string]string, error) {
	all, err := v.Keys()

	return Values(all), err
}

// Keys returns every key, shared ones included. A project without keys needs no store.
// With a NotSharedError or a GarbledError, it still returns the keys.
func (v Vault) Keys() (map[string]Key, error) {
	all, err := v.Stored()
	if err != nil {
		return all, err
	}
	if err := v.resolveShared(all); err != nil {
		return all, err
	}

	for _, name := range sortedNames(all) {
		if key := all[name]; key.Garbled {
			return all, &GarbledError{Name: name, Shared: key.Shared}
		}
	}

	return all, nil
}

// Stored is like Keys, but has only a mark for each shared key.
func (v Vault) Stored() (map[string]Key, error) {
	v.RewriteOldItems()

	kind, err := v.Store()
	if err != nil || kind == "" {
		return map[string]Key{}, err
	}

	stored, err := v.read(kind)
	if err != nil || len(stored) > 0 {
		return stored, err
	}

	// Reading takes no lock, so another process may have just removed the last key. Otherwise the keys are lost.
	kind, err = v.Store()
	if err != nil || kind == "" {
		return stored, err
	}

	return stored, v.lost(kind)
}

func (v Vault) lost(kind Kind) error {
	if kind == File {
		return fmt.Errorf("%w: %s is gone", ErrLost, v.files().path(v.Project))
	}

	return ErrLost
}

// Set stores all of values or none, beside the keys that are there already. A key that is sealed stays so.
func (v Vault) Set(values map[string]string) error {
	keepHosts := func(_ string, old Key) []string { return old.Hosts }
	_, err := v.SetSealed(values, keepHosts)

	return err
}

// SetSealed is like Set, but seals each key for the hosts that hostsFor returns, given the key that it replaces.
// It returns the keys as they are stored.
func (v Vault) SetSealed(
	values map[string]string, hostsFor func(name string, old Key) []string,
) (map[string]Key, error) {
	added := map[string]Key{}

	for _, name := range slices.Sorted(maps.Keys(values)) {
		if err := CheckName(name); err != nil {
			return nil, err
		}
		if err := keyrule.CheckValue(name, values[name]); err != nil {
			return nil, err
		}
		added[name] = Key{Value: values[name]}
	}

	return added, v.sealAndStore(added, hostsFor)
}

// sealAndStore fills in the Hosts of each added key, and stores them all.
func (v Vault) sealAndStore(added map[string]Key, hostsFor func(name string, old Key) []string) error {
	return v.update(func(stored map[string]Key) error {
		for _, name := range sortedNames(added) {
			old, err := v.replacedKey(name, stored)
			if err != nil {
				return err
			}

			key := added[name]
			key.Hosts = hostsFor(name, old)
			if err := key.checkSeal(name); err != nil {
				return err
			}
			added[name] = key
		}
		maps.Copy(stored, added)

		return nil
	})
}

// replacedKey returns the key that a new one of this name replaces. If that is a shared one, it comes with its hosts,
// so that the new key can keep the seal.
func (v Vault) replacedKey(name string, stored map[string]Key) (Key, error) {
	old := map[string]Key{name: stored[name]}

	err := v.resolveShared(old)
	if _, gone := errors.AsType[*NotSharedError](err); err != nil && !gone {
		return Key{}, err
	}

	return old[name], nil
}

// Remove deletes one key. If the store has lost all of the project's keys, removing any of them forgets the loss.
func (v Vault) Remove(name string) error {
	// This spares a project without keys the choice of a store. update reports an error.
	if kind, err := v.Store(); err == nil && kind == "" {
		return &NotFoundError{Name: name}
	}

	return v.update(func(stored map[string]Key) error {
		if _, found := stored[name]; !found && len(stored) > 0 {
			return &NotFoundError{Name: name}
		}
		delete(stored, name)

		return nil
	})
}

// MoveFrom takes over every key of another project, and returns their names.
// It replaces no key, and can be run again if it is interrupted.
func (v Vault) MoveFrom(from Vault) ([]string, error) {
	if v.Project == from.Project {
		return nil, errors.New("that is this project")
	}

	kind, err := from.Store()
	if err != nil {
		return nil, err
	}

	expectsKeys := kind != ""
	if !expectsKeys {
		if !v.mayHaveLeftItem(from) {
			return nil, nil
		}
		kind = Keyring
		from.Prefer = Keyring
	}
	if v.Prefer == "" {
		v.Prefer = kind
	}

	// The keys are in the new vault before they leave the old one.
	var names []string
	err = from.update(func(moving map[string]Key) error {
		names = sortedNames(moving)
		if len(moving) == 0 && expectsKeys {
			return from.lost(kind)
		}
		if len(moving) == 0 {
			return nil
		}

		if err := v.addUnlessDifferent(moving); err != nil {
			return err
		}
		clear(moving)

		return nil
	})

	return names, err
}

// mayHaveLeftItem reports whether a move to v may have been cut short after it removed the other project's record, and
// before it removed that project's keyring item. The next project at that path would inherit such an item.
func (v Vault) mayHaveLeftItem(from Vault) bool {
	// If the record cannot be read, the project's next use of its keys says so.
	own, _ := v.Store()

	return own == Keyring && exists(from.lockFile())
}

// addUnlessDifferent stores all of the keys, or none if the project has another key under one of their names.
func (v Vault) addUnlessDifferent(added map[string]Key) error {
	return v.update(func(stored map[string]Key) error {
		for _, name := range sortedNames(added) {
			if own, found := stored[name]; found && !reflect.DeepEqual(own, added[name]) {
				return fmt.Errorf("this project already has a different %s; remove one of the two first", name)
			}
		}
		maps.Copy(stored, added)

		return nil
	})
}
