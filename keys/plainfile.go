package keys

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/godbus/dbus/v5"

	"boxenv/internal/base/store"
	"boxenv/internal/host/boundary"
)

// This file reads the plain file in which gnome-keyring keeps a collection with a blank password, for restore.

const maxKeyringFile = 64 << 20

// savedSecret is one of boxenv's items, as that file has it.
type savedSecret struct {
	text string
	// untouched reports that the file has not been written since the item was, so that text is what boxenv stored.
	untouched bool
}

// readSaved returns nil unless gnome-keyring keeps the item in a plain file that can be read.
func readSaved(item dbus.ObjectPath) *savedSecret {
	// The collection's path ends with its file's name, in which each odd character is _ and two hexadecimal digits.
	escaped := path.Base(string(collectionOf(item)))
	name, err := url.PathUnescape(strings.ReplaceAll(escaped, "_", "%"))
	if err != nil {
		return nil
	}

	file := filepath.Join(boundary.DataHome(), "keyrings", filepath.Base(name)+".keyring")

	content, err := store.Read(os.OpenFile, file, maxKeyringFile)
	if err != nil {
		return nil
	}
	info, err := os.Stat(file)
	if err != nil {
		return nil
	}

	return parseSaved(string(content), path.Base(string(item)), info.ModTime().Unix())
}

// parseSaved finds one of boxenv's items in the content of a keyring's file, which was written in the given second.
// The file may be one that the keyring can no longer read, so no parser of its format would do.
func parseSaved(content, id string, written int64) *savedSecret {
	if isPlain := strings.HasPrefix(content, "[keyring]\n"); !isPlain {
		return nil
	}

	// The item's own lines follow [ID], and end where its attributes start with [ID:attribute0].
	_, group, _ := strings.Cut(content, "\n["+id+"]\n")
	group, _, _ = strings.Cut(group, "\n["+id+":")

	if !strings.HasSuffix(fieldIn(group, "display-name"), " on '"+service+"'") {
		return nil
	}

	changed, err := strconv.ParseInt(fieldIn(group, "mtime"), 10, 64)

	return &savedSecret{text: fieldIn(group, "secret"), untouched: err == nil && written <= changed}
}

// fieldIn returns the rest of the first line that starts with name=, or "".
func fieldIn(group, name string) string {
	_, rest, _ := strings.Cut("\n"+group, "\n"+name+"=")
	value, _, _ := strings.Cut(rest, "\n")

	return value
}
