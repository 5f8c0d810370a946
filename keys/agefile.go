package keys

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"

	"boxenv/internal/base/store"
)

// ageFiles keeps one encrypted file per project, and one identity for them all.
type ageFiles struct{ dir string }

func (a ageFiles) get(project string) ([]byte, error) {
	encrypted, err := os.ReadFile(a.file(project))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	identity, err := a.identity()
	if err != nil {
		return nil, err
	}
	plain, err := age.Decrypt(bytes.NewReader(encrypted), identity)
	var item []byte
	if err == nil {
		item, err = io.ReadAll(plain)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot decrypt %s; restore it from a backup, or delete it and set the keys again: %w", a.file(project), err)
	}
	return item, nil
}

func (a ageFiles) set(project string, item []byte) error {
	if err := store.Locked(a.identityFile()+".lock", a.createIdentity); err != nil {
		return err
	}
	identity, err := a.identity()
	if err != nil {
		return err
	}
	var encrypted bytes.Buffer
	writer, err := age.Encrypt(&encrypted, identity.Recipient())
	if err != nil {
		return err
	}
	if _, err := writer.Write(item); err != nil {
		return err
	}
	if err := writer.Close(); err != nil {
		return err
	}
	return store.Write(a.file(project), encrypted.Bytes(), 0o600)
}

func (a ageFiles) remove(project string) error { return store.Remove(a.file(project)) }

func (a ageFiles) identity() (*age.X25519Identity, error) {
	data, err := os.ReadFile(a.identityFile())
	const next = "restore it from a backup, or delete it and the .age files beside it and set the keys again"
	if err != nil {
		return nil, fmt.Errorf("cannot read the identity that decrypts the file store; %s: %w", next, err)
	}
	identity, err := age.ParseX25519Identity(strings.TrimSpace(string(data)))
	if err != nil {
		return nil, fmt.Errorf("%s is damaged; %s", a.identityFile(), next)
	}
	return identity, nil
}

func (a ageFiles) createIdentity() error {
	if _, err := os.Lstat(a.identityFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	return store.Write(a.identityFile(), []byte(identity.String()+"\n"), 0o600)
}

func (a ageFiles) file(project string) string { return filepath.Join(a.dir, project+".age") }

func (a ageFiles) identityFile() string { return filepath.Join(a.dir, "identity") }
