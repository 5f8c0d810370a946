package keys

import (
	"fmt"
	"path"
	"slices"

	"github.com/godbus/dbus/v5"
	secretservice "github.com/zalando/go-keyring/secret_service"
)

// This file has what go-keyring's Get, Set and Delete cannot do: unlock a collection only if that takes no prompt, and
// reach the items outside the usual collection.

const (
	secretsName       = "org.freedesktop.secrets"
	secretsPath       = "/org/freedesktop/secrets"
	loginCollection   = secretsPath + "/collection/login"
	defaultCollection = secretsPath + "/aliases/default"
)

// connection leads to a Secret Service that has answered. It is the connection that go-keyring uses too.
type connection struct {
	*secretservice.SecretService

	collections []dbus.ObjectPath
}

// usualCollection returns the one that go-keyring uses.
func (c connection) usualCollection() dbus.ObjectPath {
	if slices.Contains(c.collections, loginCollection) {
		return loginCollection
	}

	return defaultCollection
}

// open unlocks a collection if that takes no prompt, as with a blank password. Otherwise it returns ErrKeyringLocked.
func (c connection) open(collection dbus.ObjectPath) error {
	var locked bool
	err := c.Object(secretsName, collection).StoreProperty("org.freedesktop.Secret.Collection.Locked", &locked)
	if err != nil {
		return fmt.Errorf("%w, or has no default collection", ErrKeyringLocked)
	}
	if !locked {
		return nil
	}

	// The keyring may answer with a prompt. The user sees that only if it is called, which it is not.
	var unlocked []dbus.ObjectPath
	var prompt dbus.ObjectPath

	secrets := c.Object(secretsName, secretsPath)
	call := secrets.Call("org.freedesktop.Secret.Service.Unlock", 0, []dbus.ObjectPath{collection})
	if err := call.Store(&unlocked, &prompt); err != nil {
		return fmt.Errorf("%w: %w", ErrKeyringLocked, err)
	}
	if len(unlocked) == 0 {
		return ErrKeyringLocked
	}

	return nil
}

// collectionForNewItems opens the usual collection, or the default one if "login" stays locked.
func (c connection) collectionForNewItems() (dbus.ObjectPath, error) {
	usual := c.usualCollection()

	err := c.open(usual)
	if err != nil && usual == loginCollection && c.open(defaultCollection) == nil {
		return defaultCollection, nil
	}

	return usual, err
}

// collectionFor opens the collection that has the project's item, or the one for a new item if it has none.
func (c connection) collectionFor(project string) (dbus.ObjectPath, error) {
	items, err := c.find(project)

	switch {
	case err != nil:
		return "", err
	case len(items) == 0:
		return c.collectionForNewItems()
	case c.inUsualCollection(project):
		return c.usualCollection(), nil
	default:
		return collectionOf(items[0]), nil
	}
}

// inUsualCollection reports whether go-keyring would find the project's item without asking for a password.
// An item's path does not say that, since the usual collection may be known only by an alias.
func (c connection) inUsualCollection(project string) bool {
	usual := c.usualCollection()
	if c.open(usual) != nil {
		return false
	}

	items, err := c.SearchItems(c.Object(secretsName, usual), attributes(project))

	return err == nil && len(items) > 0
}

// find returns a project's items in all collections, and opens those collections. Earlier releases could leave two
// items, of which the one in "login" is the newer. The one that counts comes first, and an older one that stays locked
// is left out.
func (c connection) find(project string) ([]dbus.ObjectPath, error) {
	unlocked, locked, err := c.searchAll(attributes(project))
	if err != nil {
		return nil, fmt.Errorf("cannot search the keyring: %w", err)
	}

	found := slices.Concat(unlocked, locked)
	if len(found) == 0 {
		// Some keyrings find nothing while they are locked, which must not pass for a project without keys.
		_, err := c.collectionForNewItems()
		return nil, err
	}

	newest := found[0]
	if inLogin := slices.IndexFunc(found, isInLogin); inLogin >= 0 {
		newest = found[inLogin]
	}
	if err := c.open(collectionOf(newest)); err != nil {
		return nil, err
	}

	items := []dbus.ObjectPath{newest}
	for _, item := range found {
		if item != newest && c.open(collectionOf(item)) == nil {
			items = append(items, item)
		}
	}

	return items, nil
}

// searchAll returns the items that have the wanted attributes, in every collection.
func (c connection) searchAll(wanted map[string]string) (unlocked, locked []dbus.ObjectPath, err error) {
	call := c.Object(secretsName, secretsPath).Call("org.freedesktop.Secret.Service.SearchItems", 0, wanted)
	err = call.Store(&unlocked, &locked)

	return unlocked, locked, err
}

// attributes returns those that go-keyring gives to a project's item.
func attributes(project string) map[string]string {
	return map[string]string{"service": service, "username": project}
}

func collectionOf(item dbus.ObjectPath) dbus.ObjectPath {
	return dbus.ObjectPath(path.Dir(string(item)))
}

func isInLogin(item dbus.ObjectPath) bool { return collectionOf(item) == loginCollection }

func (c connection) secretOf(item dbus.ObjectPath) (string, error) {
	session, err := c.OpenSession()
	if err != nil {
		return "", err
	}
	defer c.Close(session)

	secret, err := c.GetSecret(item, session.Path())
	if err != nil {
		return "", err
	}

	return string(secret.Value), nil
}

// createItem is go-keyring's Set for another collection. It replaces the item that the project has there.
func (c connection) createItem(collection dbus.ObjectPath, project, secret string) error {
	session, err := c.OpenSession()
	if err != nil {
		return err
	}
	defer c.Close(session)

	value := secretservice.NewSecret(session.Path(), secret)

	return c.CreateItem(c.Object(secretsName, collection), label(project), attributes(project), value)
}

// setSecret changes the secret of an item, in any collection.
func (c connection) setSecret(item dbus.ObjectPath, secret string) error {
	session, err := c.OpenSession()
	if err != nil {
		return err
	}
	defer c.Close(session)

	value := secretservice.NewSecret(session.Path(), secret)

	return c.Object(secretsName, item).Call("org.freedesktop.Secret.Item.SetSecret", 0, value).Err
}
