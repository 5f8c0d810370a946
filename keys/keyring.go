package keys

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/zalando/go-keyring"

	"boxenv/internal/base/store"
)

// keyringItems is the Keyring store. It keeps all of a project's keys in one item, which reads far faster than an item
// for each key.
//
// go-keyring reads and writes the items. It knows only one collection, the usual one: "login", or the default one where
// there is no "login". Under automatic login, "login" can stay locked beside a default collection that is open. An item
// that is made then goes there and stays there, and collections.go reaches it.
type keyringItems struct {
	// dir is the vault's Dir.
	dir string
}

// service is what all of boxenv's items have as go-keyring's service. Its user is the project.
const service = "boxenv"

// label returns what go-keyring calls a project's item.
func label(project string) string { return fmt.Sprintf("Password for '%s' on '%s'", project, service) }

func (k keyringItems) get(project string) ([]byte, error) {
	var secret string
	read := func(c connection) error {
		var err error
		secret, err = c.read(project)
		return err
	}

	if err := withKeyring(read); err != nil {
		return nil, err
	}

	// An earlier boxenv may have stored the item since the others were rewritten, and the keyring may have blanked it.
	// So the items cannot be converted once and for all, and each read checks the one that it gets.
	if secret == "" || !isSafe(secret) {
		if err := k.afterRewriting(read); err != nil {
			return nil, err
		}
	}
	if secret == "" {
		return nil, nil
	}

	return unwrap(secret), nil
}

func (k keyringItems) set(project string, item []byte) error {
	secret, err := wrap(item)
	if err != nil {
		return err
	}

	return k.afterRewriting(func(c connection) error { return c.write(project, secret) })
}

func (k keyringItems) remove(project string) error {
	return k.afterRewriting(func(c connection) error { return c.remove(project) })
}

// afterRewriting makes a call once every item is safe, since any write to the keyring could damage one that is not.
// Rewriting changes other projects' items, so all projects share the lock.
func (k keyringItems) afterRewriting(call func(connection) error) error {
	rewriteAndCall := func(c connection) error {
		if err := k.rewriteOldItems(c); err != nil {
			return fmt.Errorf("cannot rewrite the keyring's items of an earlier boxenv: %w", err)
		}
		return call(c)
	}

	return store.Locked(filepath.Join(k.dir, "keyring.lock"), func() error { return withKeyring(rewriteAndCall) })
}

// read returns a project's secret, or "" if it has no item.
func (c connection) read(project string) (string, error) {
	// go-keyring would ask for the password of a locked collection.
	if c.open(c.usualCollection()) == nil {
		secret, err := keyring.Get(service, project)
		if !errors.Is(err, keyring.ErrNotFound) {
			return secret, err
		}
	}

	items, err := c.find(project)
	if err != nil || len(items) == 0 {
		return "", err
	}

	// KeePassXC locks each item by itself, and asks the user here.
	if err := c.Unlock(items[0]); err != nil {
		return "", err
	}

	return c.secretOf(items[0])
}

// write replaces the project's item where it is, or makes one.
func (c connection) write(project, secret string) error {
	collection, err := c.collectionFor(project)
	if err != nil {
		return err
	}

	if collection == c.usualCollection() {
		return keyring.Set(service, project, secret)
	}

	return c.createItem(collection, project, secret)
}

// remove deletes the project's items. The one that counts goes last, so that an older one never takes its place.
func (c connection) remove(project string) error {
	items, err := c.find(project)
	if err != nil || len(items) == 0 {
		return err
	}

	for _, older := range slices.Backward(items[1:]) {
		if err := c.Delete(older); err != nil {
			return err
		}
	}

	if c.inUsualCollection(project) {
		return keyring.Delete(service, project)
	}

	return c.Delete(items[0])
}
