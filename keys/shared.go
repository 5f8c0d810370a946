package keys

import (
	"errors"
	"fmt"
)

// sharedProject stands in for the project of the shared keys. It is no project's ID.
const sharedProject = "shared"

// NotSharedError reports a name that the Shared vault lacks.
type NotSharedError struct{ Name string }

func (e *NotSharedError) Error() string { return "there is no shared key called " + e.Name }

// Shared returns the vault of the keys that any project can Use.
func (v Vault) Shared() Vault { return Vault{Dir: v.Dir, Project: sharedProject, Prefer: v.Prefer} }

// Use gives the project a shared key. It replaces no key of the project's own.
func (v Vault) Use(name string) error {
	if err := v.resolveShared(map[string]Key{name: {Shared: true}}); err != nil {
		return err
	}

	return v.update(func(stored map[string]Key) error {
		old, found := stored[name]
		if found && !old.Shared {
			return errors.New("this project has a key of its own called " + name + "; remove that first")
		}
		stored[name] = Key{Shared: true, Printed: old.Printed}

		return nil
	})
}

// resolveShared replaces each mark among the keys with the shared key that it stands for. A mark for which there is
// none stays, and the first such is reported.
func (v Vault) resolveShared(keys map[string]Key) error {
	var marks []string
	for _, name := range sortedNames(keys) {
		if keys[name].Shared {
			marks = append(marks, name)
		}
	}
	if len(marks) == 0 {
		return nil
	}

	shared, err := v.Shared().Stored()
	if err != nil {
		return fmt.Errorf("cannot read the shared key %s: %w", marks[0], err)
	}

	var missing []string
	for _, name := range marks {
		key, found := shared[name]
		if !found {
			missing = append(missing, name)
			continue
		}

		key.Shared = true
		key.Printed = keys[name].Printed
		keys[name] = key
	}
	if len(missing) > 0 {
		return &NotSharedError{Name: missing[0]}
	}

	return nil
}
