package home

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"boxenv/internal/policy"
)

// table is a JSON object or a TOML table. A leaf is any value in it, at any depth, that is no table.
type table = policy.Table

// separator joins the names on the way to a leaf into its path. It is no dot, since a name may be a project's path.
const separator = "\x00"

// flatten returns the leaves of a table by their paths.
func flatten(t table) table {
	leaves := table{}

	for name, value := range t {
		inner, isTable := value.(table)
		if !isTable {
			leaves[name] = value
			continue
		}

		for path, leaf := range flatten(inner) {
			leaves[name+separator+path] = leaf
		}
	}

	return leaves
}

// parentOf returns the table in which the value at the given names lies, and makes the tables on the way if need be.
func parentOf(t table, names []string) table {
	for _, name := range names[:len(names)-1] {
		inner, isTable := t[name].(table)
		if !isTable {
			inner = table{}
			t[name] = inner
		}
		t = inner
	}

	return t
}

// putLeaves puts each of the leaves into t, at its path.
func putLeaves(t, leaves table) {
	for path, leaf := range leaves {
		names := strings.Split(path, separator)
		parentOf(t, names)[names[len(names)-1]] = leaf
	}
}

// overlay puts each leaf of another table into t. The rest of t stays.
func overlay(t, with table) { putLeaves(t, flatten(with)) }

// remove deletes the value at the given names, and each table that this leaves empty.
func remove(t table, names []string) {
	if len(names) == 1 {
		delete(t, names[0])
		return
	}

	inner, isTable := t[names[0]].(table)
	if !isTable {
		return
	}

	remove(inner, names[1:])
	if len(inner) == 0 {
		delete(t, names[0])
	}
}

// encode writes a table as TOML if the file's name says so, and otherwise as JSON.
func encode(name string, t table) ([]byte, error) {
	if filepath.Ext(name) == ".toml" {
		return toml.Marshal(t)
	}

	return json.MarshalIndent(t, "", "  ")
}
