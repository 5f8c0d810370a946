package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/godbus/dbus/v5"
	secretservice "github.com/zalando/go-keyring/secret_service"
)

// This file makes go-keyring safe to call. By itself, go-keyring starts daemons that never end where there is no
// session bus, waits for good for a keyring that does not answer, and takes a refused prompt for success.

// These are the ways in which the keyring can be unusable.
var (
	ErrNoKeyring         = errors.New("there is no Secret Service in this session")
	ErrKeyringLocked     = errors.New("the keyring is locked")
	ErrKeyringHung       = errors.New("the keyring gave no answer in 5 seconds")
	ErrKeyringDenied     = errors.New("the keyring's prompt was refused")
	ErrKeyringUnanswered = errors.New("nobody answered the keyring's prompt in 10 minutes")
)

// OnPrompt is called when the keyring keeps a call waiting for the user, as KeePassXC does.
// Set it before any other use of this package.
var OnPrompt = func() {}

const (
	// silenceDeadline is how long the keyring may give no sign of life.
	silenceDeadline = 5 * time.Second
	// promptDeadline is how long a call may wait for the user.
	promptDeadline = 10 * time.Minute
	// pingInterval is how long a call runs before it is suspected of waiting for the user, and between two pings.
	pingInterval = time.Second
)

// ProbeKeyring returns nil if the keyring can be used now, without a prompt.
func ProbeKeyring() error {
	return withKeyring(func(c connection) error {
		_, err := c.collectionForNewItems()
		return err
	})
}

// withKeyring is the only way to the keyring. After ErrKeyringHung or ErrKeyringUnanswered, call may still be running,
// so the caller must not read what call writes.
func withKeyring(call func(connection) error) error {
	return withDeadline(func() error {
		c, err := connect()
		if err != nil {
			return err
		}
		return unlessDismissed(c, call)
	})
}

// connect checks that there is a keyring, and returns the connection that go-keyring will use.
func connect() (connection, error) {
	// Once a bus is known to exist, go-keyring starts none.
	probe, err := dial()
	if err != nil {
		return connection{}, err
	}
	probe.Close()

	secrets, err := secretservice.NewSecretService()
	if err != nil {
		return connection{}, fmt.Errorf("cannot join the session bus: %w", err)
	}

	collections, err := listCollections(secrets.Conn, 0)
	busErr, isFromBus := errors.AsType[dbus.Error](err)
	if isFromBus && busErr.Name == "org.freedesktop.DBus.Error.ServiceUnknown" {
		return connection{}, ErrNoKeyring
	}
	if err != nil {
		return connection{}, fmt.Errorf("cannot reach the keyring: %w", err)
	}

	return connection{SecretService: secrets, collections: collections}, nil
}

// dial opens a new connection to the session bus, and never starts one.
func dial() (*dbus.Conn, error) {
	bus, err := dbus.SessionBusPrivateNoAutoStartup()
	if err == nil {
		return bus, nil
	}

	// The library puts the address into this variable if it has found one elsewhere.
	address := os.Getenv("DBUS_SESSION_BUS_ADDRESS")
	noAddress := address == "" || address == "autolaunch:"
	if noAddress || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, ErrNoKeyring
	}

	return nil, fmt.Errorf("cannot reach the session bus: %w", err)
}

// listCollections has to be a connection's first call to the keyring. gnome-keyring notes a new caller a moment late,
// and once in a few thousand times aborts on any other first call. It then comes back locked.
func listCollections(bus *dbus.Conn, flags dbus.Flags) ([]dbus.ObjectPath, error) {
	const getProperty = "org.freedesktop.DBus.Properties.Get"

	var collections []dbus.ObjectPath
	secrets := bus.Object(secretsName, secretsPath)
	err := secrets.Call(getProperty, flags, "org.freedesktop.Secret.Service", "Collections").Store(&collections)

	return collections, err
}

// unlessDismissed makes a call, and returns ErrKeyringDenied if the user has refused a prompt during it.
func unlessDismissed(c connection, call func(connection) error) error {
	// This channel is registered before go-keyring's, so it has each signal by the time that go-keyring goes on.
	signals := make(chan *dbus.Signal, 16)
	c.Signal(signals)
	defer c.RemoveSignal(signals)

	err := call(c)

	for len(signals) > 0 {
		if isDismissal(<-signals) {
			return ErrKeyringDenied
		}
	}

	return err
}

func isDismissal(signal *dbus.Signal) bool {
	if signal.Name != "org.freedesktop.Secret.Prompt.Completed" || len(signal.Body) == 0 {
		return false
	}
	dismissed, _ := signal.Body[0].(bool)

	return dismissed
}

// withDeadline gives up on a keyring that is silent. One that answers pings while the call waits is taken to be asking
// the user, and gets much longer.
func withDeadline(call func() error) error {
	done := inBackground(call)
	announcePrompt := sync.OnceFunc(OnPrompt)

	silent := time.After(silenceDeadline)
	unanswered := time.After(promptDeadline)
	nextPing := time.After(pingInterval)
	var pinged <-chan error

	for {
		select {
		case err := <-done:
			return err
		case <-silent:
			return ErrKeyringHung
		case <-unanswered:
			return ErrKeyringUnanswered
		case <-nextPing:
			pinged = inBackground(ping)
		case err := <-pinged:
			nextPing = time.After(pingInterval)
			if err != nil {
				continue
			}

			silent = time.After(silenceDeadline)
			if stillWaiting := len(done) == 0; stillWaiting {
				announcePrompt()
			}
		}
	}
}

func inBackground(call func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()

	return done
}

// ping asks the keyring something on a connection of its own. It starts no keyring, since one that has ended has taken
// its prompt with it.
func ping() error {
	bus, err := dial()
	if err != nil {
		return err
	}
	defer bus.Close()

	if err := bus.Auth(nil); err != nil {
		return err
	}
	if err := bus.Hello(); err != nil {
		return err
	}
	_, err = listCollections(bus, dbus.FlagNoAutoStart)

	return err
}
