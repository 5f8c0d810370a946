package configedit

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"boxenv/internal/policy"
)

// This file finds where the keys and values of a text are.

// span is the bytes of a text from start up to, but without, end.
type span struct{ start, end int }

func spanOf(r unstable.Range) span { return span{start: int(r.Offset), end: int(r.Offset + r.Length)} }

// entry is a table's header, or a key with its value.
type entry struct {
	span

	// key is the whole key, with the parts that a header or an inline table around it supplies.
	key []string
	// supplied counts those parts. A header supplies all of its own.
	supplied int
	isHeader bool
	// inInlineTable reports a key between the braces of an inline table.
	inInlineTable bool
	// valueStart is where the value starts. It ends with the entry.
	valueStart int
	// items has the elements of a value that is a list.
	items []item
}

// item is one element of a list.
type item struct {
	span

	// value is without quotes and escapes.
	value string
}

// entries returns the headers and keys of the text, in their order. The keys of an inline table follow that table's.
func (t Text) entries() []entry {
	var parser unstable.Parser
	parser.Reset([]byte(t))

	var all []entry
	var table []string

	for parser.NextExpression() {
		node := parser.Expression()

		if node.Kind == unstable.KeyValue {
			all = append(all, t.keyEntries(node, table)...)
			continue
		}

		header := t.headerEntry(node)
		table = header.key
		all = append(all, header)
	}

	return all
}

// headerEntry spans from the start of the header's line to its closing bracket.
func (t Text) headerEntry(node *unstable.Node) entry {
	key, lastPart := keyOf(node)
	closingBracket := t.skip(lastPart.end, blanks)

	return entry{
		span:     span{start: t.lineStart(lastPart.start), end: closingBracket + 1},
		key:      key,
		supplied: len(key),
		isHeader: true,
	}
}

// keyEntries returns the entry for a key in a table, followed by those within its value if that is an inline table.
func (t Text) keyEntries(node *unstable.Node, table []string) []entry {
	key, lastPart := keyOf(node)
	own := entry{
		span:       spanOf(node.Raw),
		key:        slices.Concat(table, key),
		supplied:   len(table),
		valueStart: t.skip(lastPart.end, blanks+"="),
	}

	var within []entry
	value := node.Value()

	for children := value.Children(); children.Next(); {
		child := children.Node()

		if value.Kind == unstable.Array {
			own.items = append(own.items, item{span: spanOf(child.Raw), value: string(child.Data)})
		} else {
			within = append(within, t.keyEntries(child, own.key)...)
		}
	}
	for i := range within {
		within[i].inInlineTable = true
	}

	return append([]entry{own}, within...)
}

// keyOf returns the parts of a node's key, and where the last of them is.
func keyOf(node *unstable.Node) (key []string, lastPart span) {
	for parts := node.Key(); parts.Next(); {
		key = append(key, string(parts.Node().Data))
		lastPart = spanOf(parts.Node().Raw)
	}

	return key, lastPart
}

// find returns the entry that gives a setting its value.
func (t Text) find(setting string) (entry, bool) {
	key := policy.KeyParts(setting)

	for _, e := range t.entries() {
		if !e.isHeader && sameKey(e.key, key) {
			return e, true
		}
	}

	return entry{}, false
}

func sameKey(a, b []string) bool { return len(a) == len(b) && commonParts(a, b) == len(a) }

// commonParts counts the parts with which both keys start. Case matters only in the third, which can be a variable's
// name.
func commonParts(a, b []string) int {
	const caselessParts = 2

	count := 0
	for count < min(len(a), len(b)) {
		differsInCase := count < caselessParts && strings.EqualFold(a[count], b[count])
		if a[count] != b[count] && !differsInCase {
			break
		}
		count++
	}

	return count
}
