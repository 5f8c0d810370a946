package keys

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/keyrule"
)

// This file is the keys whose values a project's vault does not hold.

// sharedProject is no project's ID.
const sharedProject = "shared"

// NotSharedError reports a name that the Shared vault lacks.
type NotSharedError struct{ Name string }

func (e *NotSharedError) Error() string { return "there is no shared key called " + e.Name }

// Shared returns the vault of the keys that any project can Use.
func (v Vault) Shared() Vault { return Vault{v.Dir, sharedProject, v.Prefer} }

// Projects returns those that have keys in the same folder.
func (v Vault) Projects() (projects []string) {
	for _, entry := range (hostfs.Tree{}).List(v.Dir) {
		kind := filepath.Ext(entry.Name())
		if name := strings.TrimSuffix(entry.Name(), kind); (kind == ".json" || kind == ".age") && name != sharedProject && name[0] != '.' {
			projects = append(projects, name)
		}
	}
	return slices.Compact(projects)
}

// Use gives the project a shared key. It replaces no key of the project's own.
func (v Vault) Use(name string) error {
	if _, err := v.resolve(map[string]Key{name: {Shared: true}}); err != nil {
		return err
	}
	return v.update(func(stored map[string]Key) error {
		if old, ok := stored[name]; ok && !old.Shared {
			return errors.New("this project has a key of its own called " + name + "; remove that first")
		}
		stored[name] = Key{Shared: true, Printed: stored[name].Printed}
		return nil
	})
}

// resolve puts the shared keys in the place of their marks. With an error, the marks that it could not resolve stay.
func (v Vault) resolve(stored map[string]Key) (_ map[string]Key, err error) {
	var shared map[string]Key
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if !stored[name].Shared {
			continue
		}
		if shared == nil {
			if shared, err = v.Shared().Stored(); err != nil {
				return stored, fmt.Errorf("cannot read the shared key %s: %w", name, err)
			}
		}
		if key, ok := shared[name]; ok {
			key.Shared, key.Printed = true, stored[name].Printed
			stored[name] = key
		} else {
			err = cmp.Or[error](err, &NotSharedError{name})
		}
	}
	return stored, err
}

// SetCommand is SetSealed for a key whose value a command prints.
func (v Vault) SetCommand(name, command string, hostsFor func(name string, old Key) []string) (map[string]Key, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	} else if keyrule.CheckValue(name, strings.TrimSpace(command)) != nil {
		return nil, errors.New("the command for " + name + " is empty, too long or no text")
	}
	return v.set(map[string]Key{name: {Command: command}}, hostsFor)
}

// Fetched returns the key with the value that its command has printed.
func (k Key) Fetched(name, output string) (Key, error) {
	k.Value = strings.TrimSuffix(strings.TrimSuffix(output, "\n"), "\r")
	if err := keyrule.CheckValue(name, k.Value); err != nil {
		return k, err
	}
	return k, k.checkSeal(name)
}

// maxPrinted bounds Printed, for a token that is new each time.
const maxPrinted = 8

// NotePrinted adds to a key's Printed.
func (v Vault) NotePrinted(name, digest string) error {
	return v.update(func(stored map[string]Key) error {
		if key, ok := stored[name]; ok && !slices.Contains(key.Printed, digest) {
			key.Printed = append(key.Printed[max(0, len(key.Printed)-maxPrinted+1):], digest)
			stored[name] = key
		}
		return nil
	})
}

// Clear deletes every key, even if the store has lost or damaged them.
func (v Vault) Clear() error {
	return v.locked(func() error {
		kind, err := v.Store()
		if err != nil || kind == "" {
			return err
		}
		backend, err := v.backend(kind)
		if err == nil {
			err = backend.remove(v.Project) // The record stays if this fails, so that the item can be found again.
		}
		if err != nil {
			return err
		}
		return v.forget()
	})
}
