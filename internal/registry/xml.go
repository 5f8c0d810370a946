package registry

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"
)

// element is XML without attributes or mixed content, which is all that Maven's settings use.
type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

// rewriteXML names each value by its path, which starts anew at an element that has an id: server/ID/password.
func rewriteXML(content string, edit editor) (string, error) {
	decoder := xml.NewDecoder(strings.NewReader(withoutComments(content)))
	decoder.Entity = xml.HTMLEntity
	// Whatever encoding the file declares, the caller has made it UTF-8.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }

	var root element
	if err := decoder.Decode(&root); err != nil {
		// The decoder's own error may quote the file.
		return "", errors.New("it is not valid XML")
	}

	root.editChildren("", edit)
	out, err := xml.MarshalIndent(root, "", "  ")

	return string(out) + "\n", err
}

// withoutComments only saves time: Maven's own settings, which most launches with Maven read, are 10 kB of comments.
func withoutComments(content string) string {
	// Within such a section, the start of a comment is only text.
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

// editChildren edits all values within an element whose path is prefix. It drops the elements that this empties, and
// the namespaces, which the encoder would repeat on every element.
func (e *element) editChildren(prefix string, edit editor) {
	if id, found := e.id(); found {
		prefix = e.XMLName.Local + "/" + id + "/"
	}

	var kept []element
	for _, child := range e.Children {
		path := prefix + child.XMLName.Local

		var keep bool
		if len(child.Children) > 0 {
			child.editChildren(path+"/", edit)
			keep = len(child.Children) > 0
		} else {
			child.Text, keep = edit(path, strings.TrimSpace(child.Text))
		}

		if keep {
			child.XMLName.Space = ""
			kept = append(kept, child)
		}
	}

	*e = element{XMLName: xml.Name{Local: e.XMLName.Local}, Children: kept}
}

func (e *element) id() (string, bool) {
	for _, child := range e.Children {
		if child.XMLName.Local == "id" {
			return strings.TrimSpace(child.Text), true
		}
	}

	return "", false
}
