package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/godbus/dbus/v5"
	"github.com/zalando/go-keyring"
)

// The ways in which the keyring can be unusable.
var (
	ErrNoKeyring     = errors.New("there is no Secret Service in this session")
	ErrKeyringLocked = errors.New("the keyring is locked")
	ErrKeyringHung   = errors.New("the keyring gave no answer in 5 seconds")
)

const (
	keyringDeadline = 5 * time.Second
	service         = "boxenv"
	secretsName     = "org.freedesktop.secrets"
	secretsPath     = "/org/freedesktop/secrets"
)

// ProbeKeyring returns nil if the keyring can be used now, without a prompt.
func ProbeKeyring() error {
	_, err := withKeyring(func() (string, error) { return "", nil })
	return err
}

// withKeyring guards a call of go-keyring, which has no deadline, waits for
// good on an unlock prompt, and starts daemons where there is no bus.
func withKeyring(call func() (string, error)) (string, error) {
	type answer struct {
		value string
		err   error
	}
	done := make(chan answer, 1)
	go func() {
		var a answer
		if a.err = preflight(); a.err == nil {
			a.value, a.err = call()
		}
		done <- a
	}()
	select {
	case a := <-done:
		return a.value, a.err
	case <-time.After(keyringDeadline):
		return "", ErrKeyringHung
	}
}

func preflight() error {
	bus, err := dbus.SessionBusPrivateNoAutoStartup()
	if err != nil {
		// godbus has no error value for a session without a bus.
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) || strings.Contains(err.Error(), "determine address") {
			return ErrNoKeyring
		}
		return fmt.Errorf("cannot reach the session bus: %w", err)
	}
	defer bus.Close()
	if err = bus.Auth(nil); err == nil {
		err = bus.Hello()
	}
	if err != nil {
		return fmt.Errorf("cannot join the session bus: %w", err)
	}
	var collections []dbus.ObjectPath
	err = bus.Object(secretsName, secretsPath).StoreProperty("org.freedesktop.Secret.Service.Collections", &collections)
	if busErr, ok := errors.AsType[dbus.Error](err); ok && busErr.Name == "org.freedesktop.DBus.Error.ServiceUnknown" {
		return ErrNoKeyring
	}
	if err != nil {
		return fmt.Errorf("cannot reach the keyring: %w", err)
	}
	// The same choice as go-keyring's.
	collection := dbus.ObjectPath(secretsPath + "/collection/login")
	if !slices.Contains(collections, collection) {
		collection = secretsPath + "/aliases/default"
	}
	var locked bool
	if err := bus.Object(secretsName, collection).StoreProperty("org.freedesktop.Secret.Collection.Locked", &locked); err != nil {
		return fmt.Errorf("%w, or has no default collection", ErrKeyringLocked)
	}
	if locked {
		return ErrKeyringLocked
	}
	return nil
}

// secretService keeps a project's keys in one item, which reads far faster than one item per key.
type secretService struct{}

func (secretService) get(project string) ([]byte, error) {
	item, err := withKeyring(func() (string, error) { return keyring.Get(service, project) })
	if errors.Is(err, keyring.ErrNotFound) {
		return nil, nil
	}
	return []byte(item), err
}

func (secretService) set(project string, item []byte) error {
	_, err := withKeyring(func() (string, error) { return "", keyring.Set(service, project, string(item)) })
	return err
}

func (secretService) remove(project string) error {
	_, err := withKeyring(func() (string, error) { return "", keyring.Delete(service, project) })
	if errors.Is(err, keyring.ErrNotFound) {
		return nil
	}
	return err
}
