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

// ageFiles is the File store. It keeps one encrypted file for each project, and beside them one identity for all.
// That keeps values out of commits and searches, but not from anybody who can read the folder.
type ageFiles struct{ dir string }

const ageSuffix = ".age"

func (a ageFiles) path(project string) string { return filepath.Join(a.dir, project+ageSuffix) }

func (a ageFiles) identityFile() string { return filepath.Join(a.dir, "identity") }

func (a ageFiles) get(project string) ([]byte, error) {
	encrypted, err := os.ReadFile(a.path(project))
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

	item, err := decrypt(encrypted, identity)
	if err != nil {
		const remedy = "restore it from a backup, or delete it and set the keys again"
		return nil, fmt.Errorf("cannot decrypt %s; %s: %w", a.path(project), remedy, err)
	}

	return item, nil
}

func (a ageFiles) set(project string, item []byte) error {
	// The lock keeps two projects that store their first keys at once from making two identities.
	if err := store.Locked(a.identityFile()+".lock", a.ensureIdentity); err != nil {
		return err
	}

	identity, err := a.identity()
	if err != nil {
		return err
	}

	encrypted, err := encrypt(item, identity.Recipient())
	if err != nil {
		return err
	}

	return store.Write(a.path(project), encrypted, 0o600)
}

func (a ageFiles) remove(project string) error { return store.Remove(a.path(project)) }

func (a ageFiles) identity() (*age.X25519Identity, error) {
	const remedy = "restore it from a backup, or delete it and the .age files beside it and set the keys again"

	data, err := os.ReadFile(a.identityFile())
	if err != nil {
		return nil, fmt.Errorf("cannot read the identity that decrypts the file store; %s: %w", remedy, err)
	}

	identity, err := age.ParseX25519Identity(strings.TrimSpace(string(data)))
	if err != nil {
		// age's own error may quote part of the identity.
		return nil, fmt.Errorf("%s is damaged; %s", a.identityFile(), remedy)
	}

	return identity, nil
}

// ensureIdentity makes the identity if there is none. It never replaces one, not even a damaged one.
func (a ageFiles) ensureIdentity() error {
	if _, err := os.Lstat(a.identityFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}

	return store.Write(a.identityFile(), []byte(identity.String()+"\n"), 0o600)
}

func encrypt(item []byte, recipient age.Recipient) ([]byte, error) {
	var encrypted bytes.Buffer

	writer, err := age.Encrypt(&encrypted, recipient)
	if err != nil {
		return nil, err
	}
	if _, err := writer.Write(item); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}

	return encrypted.Bytes(), nil
}

func decrypt(encrypted []byte, identity age.Identity) ([]byte, error) {
	reader, err := age.Decrypt(bytes.NewReader(encrypted), identity)
	if err != nil {
		return nil, err
	}

	return io.ReadAll(reader)
}
