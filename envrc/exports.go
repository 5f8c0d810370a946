package envrc

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
)

// Exports returns the folder whose .envrc direnv has loaded into an environment, and the names that it set
// or changed, apart from PATH and direnv's own. The folder is empty if none is loaded.
func Exports(env map[string]string) (dir string, names []string, err error) {
	dir, loaded := strings.CutPrefix(env["DIRENV_DIR"], "-")
	if !loaded {
		return "", nil, nil
	}
	var diff struct {
		Next map[string]json.RawMessage `json:"n"`
	}
	if err := unpack(env["DIRENV_DIFF"], &diff); err != nil {
		// The decoder's own error may quote a value, so it is not passed on.
		return dir, nil, errors.New("direnv's record of what .envrc exports, DIRENV_DIFF, cannot be read")
	}

	for _, name := range slices.Sorted(maps.Keys(diff.Next)) {
		_, stillSet := env[name]
		if stillSet && name != "PATH" && !strings.HasPrefix(name, "DIRENV_") {
			names = append(names, name)
		}
	}
	return dir, names, nil
}

// unpack reads one of the variables in which direnv keeps its state: JSON, compressed, in base64.
func unpack[T any](value string, into *T) error {
	packed, err := base64.URLEncoding.DecodeString(value)
	if err != nil {
		return err
	}
	reader, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	return json.NewDecoder(reader).Decode(into)
}
