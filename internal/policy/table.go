package policy

import (
	"bytes"
	"encoding/json"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/pretty"
)

// Table is a JSON object or a TOML table in an agent's own file, whose shape is the agent's business.
type Table = map[string]any

// DecodeTable reads TOML if the name says so, and otherwise JSON, which may have comments. Its errors may quote a secret.
func DecodeTable(name string, data []byte) (Table, error) {
	t := Table{}
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF"))); len(data) == 0 || string(data) == "null" {
		return t, nil
	}
	if filepath.Ext(name) == ".toml" {
		return t, toml.Unmarshal(data, &t)
	}
	decode := func(data []byte) error {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		return decoder.Decode(&t)
	}
	if decode(data) == nil {
		return t, nil
	}
	return t, decode(pretty.Spec(data))
}

// Lookup returns the value at a dotted path, or nil. A name on the way may have dots of its own.
func Lookup(t Table, path string) any {
	for i := range len(path) {
		if path[i] != '.' {
			continue
		}
		if inner, ok := t[path[:i]].(Table); ok {
			if value := Lookup(inner, path[i+1:]); value != nil {
				return value
			}
		}
	}
	return t[path]
}
