package registry

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// treeFormat is a format of nested tables and lists, whose shape is the tool's business.
type treeFormat struct {
	name   string
	decode func(data []byte, into any) error
	encode func(tree any) ([]byte, error)
}

// rewrite names each value by its dotted key.
func (f treeFormat) rewrite(content string, edit editor) (string, error) {
	// The library's own errors may quote the file.
	errInvalid := errors.New("it is not valid " + f.name)

	var tree map[string]any
	if err := f.decode([]byte(content), &tree); err != nil {
		return "", errInvalid
	}

	editTable("", tree, edit)
	if len(tree) == 0 {
		return "", nil
	}

	out, err := f.encode(tree)
	if err != nil {
		return "", errInvalid
	}

	return string(out), nil
}

// editValue edits everything under a key. It returns the new value, and whether anything of it stays.
func editValue(key string, value any, edit editor) (any, bool) {
	switch value := value.(type) {
	case nil:
		return nil, false
	case map[string]any:
		editTable(key, value, edit)
		return value, len(value) > 0
	case []any:
		return editList(key, value, edit)
	}

	text := fmt.Sprint(value)
	edited, keep := edit(key, text)
	if edited != text {
		return edited, keep
	}

	// A number or a boolean keeps its type.
	return value, keep
}

// editTable edits a table in place.
func editTable(key string, table map[string]any, edit editor) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if edited, keep := editValue(keyBelow(key, name), table[name], edit); keep {
			table[name] = edited
		} else {
			delete(table, name)
		}
	}
}

// editList keeps a list whole or not at all, since part of one, such as a command's arguments, could mean something
// else.
func editList(key string, list []any, edit editor) (any, bool) {
	// Every item is edited in any case, so that the tokens in all of them are found.
	kept := []any{}
	for i, item := range list {
		if edited, keep := editValue(keyOfItem(key, i, item), item, edit); keep {
			kept = append(kept, edited)
		}
	}
	if len(kept) < len(list) {
		return nil, false
	}

	// The key itself has to pass too, which no item has asked if the list is empty or has only tables.
	_, keep := edit(key, "")

	return kept, keep
}

// keyBelow returns the key of a name in a table. After an address it puts /: as npm does, since a dot could be part of
// the address.
func keyBelow(table, name string) string {
	endsInAddress := strings.Contains(table, "//") && !strings.Contains(table, "/:")
	if endsInAddress {
		return strings.TrimSuffix(table, "/") + "/:" + name
	}

	return strings.TrimPrefix(table+"."+name, ".")
}

// keyOfItem returns the key of a list's item. A table goes by its own name if it has one, and otherwise by its
// position. Any other item has the list's key.
func keyOfItem(list string, index int, item any) string {
	table, isTable := item.(map[string]any)
	if !isTable {
		return list
	}

	for _, field := range []string{"name", "service"} {
		if name, found := table[field].(string); found {
			return list + "." + name
		}
	}

	return fmt.Sprintf("%s.%d", list, index)
}
