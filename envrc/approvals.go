package envrc

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
)

// This file reads what direnv itself has stored about the files that it may load.

// ConfigDir returns direnv's config folder, given the user's variables.
func ConfigDir(env map[string]string) string {
	if dir := env["DIRENV_CONFIG"]; dir != "" {
		return dir
	}
	configHome := cmp.Or(env["XDG_CONFIG_HOME"], filepath.Join(env["HOME"], ".config"))
	return filepath.Join(configHome, "direnv")
}

// Forget takes back direnv's approval of one text of the .envrc in dir, or of every text if content is nil.
// `direnv deny` cannot do it: it needs the file as it was, and from 2.33 on leaves a record of its own.
func Forget(env map[string]string, dir string, content *string) error {
	dataHome := cmp.Or(env["XDG_DATA_HOME"], filepath.Join(env["HOME"], ".local/share"))
	approvals := filepath.Join(dataHome, "direnv/allow")

	// An approval is a file that contains this line. Its name is the hash of the line and the approved text.
	line := filepath.Join(dir, FileName) + "\n"
	onlyName := ""
	if content != nil {
		sum := sha256.Sum256([]byte(line + *content))
		onlyName = hex.EncodeToString(sum[:])
	}

	var failures []error
	for _, entry := range (hostfs.Tree{}).List(approvals) {
		if onlyName != "" && entry.Name() != onlyName {
			continue
		}
		approval := filepath.Join(approvals, entry.Name())
		approved, err := os.ReadFile(approval)
		if err != nil || string(approved) != line {
			continue
		}
		if err := store.Remove(approval); err != nil {
			failures = append(failures, err)
		}
		store.RemoveEmpty(approvals, env["HOME"])
	}
	return errors.Join(failures...)
}

// Whitelisted returns the names of the files that direnv would load without approval somewhere in the project at root,
// according to its config in the folder config. A config that cannot be read may whitelist anything.
func Whitelisted(config, home, root string) (names []string) {
	for _, name := range []string{"direnv.toml", "config.toml"} {
		data, err := store.Read(os.OpenFile, filepath.Join(config, name), text.MaxFile)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil && !mayWhitelist(data, home, root) {
			continue
		}
		names = append(names, FileName)
		if bytes.Contains(data, []byte("load_dotenv")) {
			names = append(names, ".env")
		}
	}
	return names
}

// mayWhitelist reports whether direnv's config whitelists any part of the project at root, or cannot be parsed.
func mayWhitelist(config []byte, home, root string) bool {
	var parsed struct {
		Whitelist struct{ Prefix, Exact []string }
	}
	config = bytes.TrimPrefix(config, []byte(byteOrderMark))
	if err := toml.Unmarshal(config, &parsed); err != nil {
		return true
	}
	for _, path := range slices.Concat(parsed.Whitelist.Prefix, parsed.Whitelist.Exact) {
		if rest, inHome := strings.CutPrefix(path, "~"); inHome {
			path = home + rest
		}
		path = hostfs.Tree{}.Canonical(filepath.Join("/", path))
		// direnv takes a prefix as text, so /code also matches /code2.
		if strings.HasPrefix(root, path) || hostfs.Within(path, root) {
			return true
		}
	}
	return false
}
