package registry

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
)

func rewriteTOML(content string, edit editor) (string, error) {
	return rewriteTree("TOML", toml.Unmarshal, toml.Marshal, content, edit)
}

func rewriteYAML(content string, edit editor) (string, error) {
	return rewriteTree("YAML", yaml.Unmarshal, yaml.Marshal, content, edit)
}

func rewriteTree(name string, decode func([]byte, any) error, encode func(any) ([]byte, error), content string, edit editor) (string, error) {
	invalid := errors.New("it is not valid " + name)
	var tree map[string]any
	if decode([]byte(content), &tree) != nil {
		return "", invalid
	}
	if walk("", tree, edit); len(tree) == 0 {
		return "", nil
	}
	out, err := encode(tree)
	if err != nil {
		return "", invalid
	}
	return string(out), nil
}

// walk edits each value under a dotted key, in which a table of a list goes by its name. It drops what it has emptied.
func walk(key string, value any, edit editor) (_ any, keep bool) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if value[name], keep = walk(below(key, name), value[name], edit); !keep {
				delete(value, name)
			}
		}
		return value, len(value) > 0
	case []any:
		kept := []any{}
		for i, item := range value {
			if item, keep = walk(itemKey(key, i, item), item, edit); keep {
				kept = append(kept, item)
			}
		}
		if len(kept) == len(value) {
			_, keep = edit(key, "")
			return kept, keep
		}
		return nil, false // Part of a list, such as a command's arguments, could mean something else.
	case nil:
		return nil, false
	}
	text := fmt.Sprint(value)
	edited, keep := edit(key, text)
	if edited != text {
		return edited, keep
	}
	return value, keep
}

// below ends a name that is an address as npm does, with /:, since a dot could belong to it.
func below(key, name string) string {
	if strings.Contains(key, "//") && !strings.Contains(key, "/:") {
		return strings.TrimSuffix(key, "/") + "/:" + name
	}
	return strings.TrimPrefix(key+"."+name, ".")
}

func itemKey(key string, index int, item any) string {
	table, ok := item.(map[string]any)
	if !ok {
		return key
	}
	for _, field := range []string{"name", "service"} {
		if name, ok := table[field].(string); ok {
			return key + "." + name
		}
	}
	return fmt.Sprint(key, ".", index)
}

// element is XML without attributes or mixed content, which is all that Maven's settings use.
type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

func rewriteXML(content string, edit editor) (string, error) {
	var root element
	decoder := xml.NewDecoder(strings.NewReader(withoutComments(content)))
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // It is UTF-8 by now.
	if decoder.Decode(&root) != nil {
		return "", errors.New("it is not valid XML")
	}
	root.editChildren("", edit)
	out, err := xml.MarshalIndent(root, "", "  ")
	return string(out) + "\n", err
}

// withoutComments only saves time: Maven's own settings, which most launches with Maven read, are 10 kB of comments.
func withoutComments(content string) string {
	if strings.Contains(content, "<![CDATA[") {
		return content
	}
	var out strings.Builder
	for {
		before, comment, _ := strings.Cut(content, "<!--")
		_, after, closed := strings.Cut(comment, "-->")
		if !closed {
			return out.String() + content
		}
		out.WriteString(before)
		content = after
	}
}

// editChildren names values by their path, which starts anew at an element with an id: server/ID/password.
func (e *element) editChildren(prefix string, edit editor) {
	if at := slices.IndexFunc(e.Children, func(child element) bool { return child.XMLName.Local == "id" }); at >= 0 {
		prefix = e.XMLName.Local + "/" + strings.TrimSpace(e.Children[at].Text) + "/"
	}
	var kept []element
	for _, child := range e.Children {
		var keep bool
		if len(child.Children) > 0 {
			child.editChildren(prefix+child.XMLName.Local+"/", edit)
			keep = len(child.Children) > 0
		} else {
			child.Text, keep = edit(prefix+child.XMLName.Local, strings.TrimSpace(child.Text))
		}
		if child.XMLName.Space = ""; keep {
			kept = append(kept, child)
		}
	}
	e.XMLName.Space, e.Text, e.Children = "", "", kept
}
