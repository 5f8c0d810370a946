package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"
	"github.com/rogpeppe/go-internal/testscript"
)

// askingKeyring is a Secret Service with one item which, like KeePassXC, asks before each client reads or changes that.
// A prompt stays open until $WORK/answer holds allow or deny.
type askingKeyring struct {
	bus    *dbus.Conn
	answer string

	mu      sync.Mutex
	item    *secret
	allowed map[dbus.Sender]bool
	pending func()
}

type secret struct {
	Session           dbus.ObjectPath
	Parameters, Value []byte
	ContentType       string
}

const (
	itemPath    = loginPath + "/1"
	promptPath  = secretsPath + "/prompt/1"
	sessionPath = secretsPath + "/session/1"
)

func serveAskingKeyring(ts *testscript.TestScript) {
	k := &askingKeyring{bus: connect(ts), answer: filepath.Join(ts.Getenv("WORK"), "answer"), allowed: map[dbus.Sender]bool{}}
	for _, path := range []dbus.ObjectPath{secretsPath, loginPath, itemPath, promptPath, sessionPath} {
		for _, name := range []string{"DBus.Properties", "Secret.Service", "Secret.Item", "Secret.Prompt", "Secret.Session"} {
			ts.Check(k.bus.Export(k, path, "org.freedesktop."+name))
		}
	}
	ts.Check(k.bus.ExportWithMap(k, map[string]string{"SearchCollection": "SearchItems", "SearchItems": "SearchAll"}, loginPath, "org.freedesktop.Secret.Collection"))
	_, err := k.bus.RequestName(secretsName, 0)
	ts.Check(err)
}

func (*askingKeyring) Get(_, property string) (dbus.Variant, *dbus.Error) {
	if property == "Locked" {
		return dbus.MakeVariant(false), nil
	}
	return dbus.MakeVariant([]dbus.ObjectPath{loginPath}), nil
}

func (*askingKeyring) OpenSession(string, dbus.Variant) (dbus.Variant, dbus.ObjectPath, *dbus.Error) {
	return dbus.MakeVariant(""), sessionPath, nil
}

func (k *askingKeyring) SearchItems(wanted map[string]string) (unlocked, locked []dbus.ObjectPath, _ *dbus.Error) {
	locked, _ = k.SearchCollection(wanted)
	return nil, locked, nil
}

func (k *askingKeyring) SearchCollection(map[string]string) ([]dbus.ObjectPath, *dbus.Error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.item == nil {
		return nil, nil
	}
	return []dbus.ObjectPath{itemPath}, nil
}

func (k *askingKeyring) Unlock(client dbus.Sender, paths []dbus.ObjectPath) ([]dbus.ObjectPath, dbus.ObjectPath, *dbus.Error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if paths[0] != itemPath || k.allowed[client] {
		return paths, "/", nil
	}
	k.pending = func() { k.allowed[client] = true }
	return nil, promptPath, nil
}

func (k *askingKeyring) GetSecret(client dbus.Sender, _ dbus.ObjectPath) (secret, *dbus.Error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.allowed[client] {
		return secret{}, dbus.NewError("org.freedesktop.Secret.Error.IsLocked", nil)
	}
	return *k.item, nil
}

func (k *askingKeyring) CreateItem(_ map[string]dbus.Variant, value secret, _ bool) (item, prompt dbus.ObjectPath, _ *dbus.Error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.pending = func() { k.item = &value }
	return "/", promptPath, nil
}

func (k *askingKeyring) Prompt(string) *dbus.Error {
	go func() {
		var said []byte
		for len(said) == 0 && k.bus.Connected() {
			time.Sleep(20 * time.Millisecond)
			said, _ = os.ReadFile(k.answer)
		}
		k.mu.Lock()
		defer k.mu.Unlock()
		denied, result := strings.TrimSpace(string(said)) != "allow", []dbus.ObjectPath{}
		if !denied {
			k.pending()
			result = append(result, itemPath)
		}
		_ = k.bus.Emit(promptPath, "org.freedesktop.Secret.Prompt.Completed", denied, dbus.MakeVariant(result))
	}()
	return nil
}
