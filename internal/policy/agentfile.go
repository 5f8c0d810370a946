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

// DecodeTable reads TOML if the file's name says so, and otherwise JSON, which may have comments.
// Its errors may quote a secret.
func DecodeTable(name string, data []byte) (Table, error) {
	const byteOrderMark = "\uFEFF"

	table := Table{}

	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte(byteOrderMark)))
	if len(data) == 0 || string(data) == "null" {
		return table, nil
	}

	if filepath.Ext(name) == ".toml" {
		err := toml.Unmarshal(data, &table)
		return table, err
	}

	// Most files are strict JSON, and some are large, so comments and trailing commas are stripped only if need be.
	if err := decodeJSON(data, &table); err == nil {
		return table, nil
	}
	err := decodeJSON(pretty.Spec(data), &table)

	return table, err
}

// decodeJSON keeps numbers as they are written, so that a large one is not rounded when the file is written back.
func decodeJSON(data []byte, into *Table) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()

	return decoder.Decode(into)
}

// Lookup returns the value at a dotted path, or nil. A name on the way may have dots of its own.
func Lookup(table Table, path string) any {
	for i := range len(path) {
		if path[i] != '.' {
			continue
		}

		inner, isTable := table[path[:i]].(Table)
		if !isTable {
			continue
		}
		if value := Lookup(inner, path[i+1:]); value != nil {
			return value
		}
	}

	return table[path]
}
