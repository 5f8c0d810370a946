package keys

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/godbus/dbus/v5"

	"boxenv/internal/base/store"
)

// This file migrates the keyring items that earlier releases have stored in a form that is not safe; see isSafe.
// restore.go works out what an item was before the keyring damaged it.

// rewrittenName is an empty file in the vault's Dir, which says that no such item is left.
const rewrittenName = "rewritten-v1"

// RewriteOldItems rewrites every project's keyring item that a keyring with a blank password would damage, unless that
// has been done. It asks the user nothing. What it cannot reach now is left for a later call. Reading keys calls it.
func (v Vault) RewriteOldItems() {
	if _, err := os.Lstat(filepath.Join(v.Dir, rewrittenName)); !errors.Is(err, fs.ErrNotExist) {
		return
	}
	if !v.anyProjectUsesKeyring() {
		return
	}

	// A project that needs the keyring reports what is wrong with it, and one that does not must not be refused.
	_ = keyringItems{dir: v.Dir}.afterRewriting(func(connection) error { return nil })
}

func (v Vault) anyProjectUsesKeyring() bool {
	for _, project := range append(v.Projects(), sharedProject) {
		// A record that cannot be read is reported when that project is used.
		kind, _ := Vault{Dir: v.Dir, Project: project}.Store()
		if kind == Keyring {
			return true
		}
	}

	return false
}

// oldItem is one that has to be rewritten.
type oldItem struct {
	path dbus.ObjectPath
	// secret is what it should have.
	secret string
	// breaksFile reports that it has a line break now, so that the keyring cannot read the file that it writes.
	breaksFile bool
}

// rewriteOldItems makes safe each of boxenv's items that it can reach without a prompt.
func (k keyringItems) rewriteOldItems(c connection) error {
	items, complete, err := c.unlockedItems()
	if err != nil {
		return err
	}

	// All are read before any is written, since each write has the keyring unescape the others once more.
	var urgent, rest []*oldItem
	for _, item := range items {
		old, err := c.examine(item)
		if err != nil {
			return err
		}
		if old == nil {
			continue
		}

		if old.breaksFile {
			urgent = append(urgent, old)
		} else {
			rest = append(rest, old)
		}
	}

	for _, old := range slices.Concat(urgent, rest) {
		if err := c.setSecret(old.path, old.secret); err != nil {
			return err
		}
	}

	if !complete {
		return nil
	}

	return store.Ensure(filepath.Join(k.dir, rewrittenName), nil, 0o600)
}

// unlockedItems returns those of boxenv's items that can be read without a prompt, and whether no locked collection has
// more. An item that is locked by itself does not count: GNOME's keyring has none, and no other damages items.
func (c connection) unlockedItems() (items []dbus.ObjectPath, complete bool, err error) {
	if _, err := c.collectionForNewItems(); err != nil {
		return nil, false, nil //nolint:nilerr // A search would have a locked KeePassXC ask the user.
	}

	ours := map[string]string{"service": service}

	items, locked, err := c.searchAll(ours)
	if err != nil {
		return nil, false, err
	}
	if len(locked) == 0 {
		return items, true, nil
	}

	complete = true
	for _, item := range locked {
		if c.open(collectionOf(item)) != nil {
			complete = false
		}
	}
	items, _, err = c.searchAll(ours)

	return items, complete, err
}

// examine returns nil for an item that can stay as it is.
func (c connection) examine(item dbus.ObjectPath) (*oldItem, error) {
	secret, err := c.secretOf(item)
	if err != nil {
		return nil, err
	}
	if secret != "" && isSafe(secret) {
		return nil, nil
	}

	restored, err := restore(secret, readSaved(item))
	if err != nil || len(restored) == 0 {
		return nil, err
	}

	wrapped, err := wrap(restored)
	if err != nil {
		return nil, err
	}

	return &oldItem{path: item, secret: wrapped, breaksFile: strings.Contains(secret, "\n")}, nil
}
