package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// parseConfig returns what a config's text assigns, in the order of the table of settings. It checks the keys and the
// types of their values. Its errors never quote a line, since env.set may have a secret.
func parseConfig(content string) ([]assignment, error) {
	if err := checkSize(content); err != nil {
		return nil, err
	}

	var p configParser
	if err := p.parse(content); err != nil {
		return nil, err
	}

	// The parser has stopped silently at anything that is not TOML, and knows nothing of keys that come twice.
	if err := CheckSyntax(content); err != nil {
		return nil, err
	}
	if p.firstUnknown != nil {
		return nil, p.firstUnknown
	}

	return p.sorted(), nil
}

// configParser matches the keys of a TOML text with the table of settings.
type configParser struct {
	toml unstable.Parser
	// assigned has what the text has assigned so far. A key that comes again in another case replaces the earlier one.
	assigned map[place]assignment
	// firstUnknown is the error for the first key that is no setting.
	firstUnknown error
}

// place identifies a setting within one config.
type place struct {
	// index is the setting's position in the table.
	index int
	// name is what stands in the place of NAME, if anything does.
	name string
}

func (p *configParser) parse(content string) error {
	p.assigned = map[place]assignment{}
	p.toml.Reset([]byte(content))

	var table []string
	for p.toml.NextExpression() {
		expression := p.toml.Expression()

		if expression.Kind == unstable.KeyValue {
			if err := p.keyValue(table, expression); err != nil {
				return err
			}
			continue
		}

		table = keyOf(expression)
		if err := p.header(table, expression); err != nil {
			return err
		}
	}

	return nil
}

// header takes in the [header] of a table.
func (p *configParser) header(key []string, node *unstable.Node) error {
	found, at := p.lookUp(key)
	isArray := node.Kind == unstable.ArrayTable

	switch {
	case found == nothing:
		p.noteUnknown(key, node)
		return nil
	case found == aTable && !isArray:
		return nil
	case found == aTable:
		return p.errorAt(node, "cannot store an array table in a table")
	}

	setting := settings[at.index]
	if isArray && found == aValue && !setting.IsList() {
		return p.errorAt(node, "cannot store an array table in a "+setting.kind.String())
	}

	return p.errorAt(node, "cannot store a table in a "+setting.kind.String())
}

// keyValue takes in `key = value`, which stands in the given table.
func (p *configParser) keyValue(table []string, node *unstable.Node) error {
	key := slices.Concat(table, keyOf(node))
	value := node.Value()
	found, at := p.lookUp(key)

	switch found {
	case nothing:
		p.noteUnknown(key, node)
		return nil
	case insideAValue:
		return p.wrongType(node, "table")
	case aTable:
		return p.inlineTable(key, node)
	case aValue:
	}

	setting := settings[at.index]
	items := []*unstable.Node{value}
	if setting.IsList() {
		if value.Kind != unstable.Array {
			return p.wrongType(node, typeNames[value.Kind])
		}
		items = childrenOf(value)
	}

	var values []string
	for _, item := range items {
		if item.Kind != setting.kind.inTOML() {
			return p.wrongItem(node, item)
		}
		values = append(values, valueOf(item))
	}
	p.assign(at, values)

	return nil
}

// inlineTable takes in `key = { … }`, where key is that of a table.
func (p *configParser) inlineTable(key []string, node *unstable.Node) error {
	value := node.Value()
	if value.Kind != unstable.InlineTable {
		return p.wrongType(node, typeNames[value.Kind])
	}

	for _, inner := range childrenOf(value) {
		if err := p.keyValue(key, inner); err != nil {
			return err
		}
	}

	return nil
}

// keyRole is what a key stands for.
type keyRole int

const (
	// nothing is a key that boxenv does not know.
	nothing keyRole = iota
	// aTable is a key under which there are settings, such as net.
	aTable
	// aValue is the key of a setting, such as net.mode.
	aValue
	// insideAValue is a key that goes on beyond a setting's, such as net.mode.x.
	insideAValue
)

// lookUp returns what a key stands for, and the setting if it leads to one. It declares a named table on the way.
func (p *configParser) lookUp(key []string) (keyRole, place) {
	role := nothing

	for index, setting := range settings {
		match := setting.match(key)
		at := place{index: index, name: match.name}

		switch {
		case match.whole && setting.shape == namedTable:
			p.declare(at)
		case match.whole && match.rest == 0:
			return aValue, at
		case match.whole:
			return insideAValue, at
		case match.rest == 0:
			role = aTable
		}
	}

	return role, place{}
}

// declare notes a named table. Its lists start empty, so that a listing shows even a table that sets nothing.
func (p *configParser) declare(table place) {
	if _, known := p.assigned[table]; known {
		return
	}
	p.assign(table, nil)

	family := settings[table.index].family()
	for index, setting := range settings {
		if setting.family() == family && setting.AddsUp() {
			p.assign(place{index: index, name: table.name}, nil)
		}
	}
}

func (p *configParser) assign(at place, values []string) {
	setting := settings[at.index]
	p.assigned[at] = assignment{setting: setting, key: setting.withName(at.name).Name, name: at.name, values: values}
}

// sorted returns the assignments in the order of the table. Within a family, those for one name stay together.
func (p *configParser) sorted() []assignment {
	var places []place
	for at := range p.assigned {
		places = append(places, at)
	}

	slices.SortFunc(places, func(a, b place) int {
		if settings[a.index].family() == settings[b.index].family() && a.name != b.name {
			return cmp.Compare(a.name, b.name)
		}
		return cmp.Compare(a.index, b.index)
	})

	var assignments []assignment
	for _, at := range places {
		assignments = append(assignments, p.assigned[at])
	}

	return assignments
}

func (p *configParser) noteUnknown(key []string, node *unstable.Node) {
	if p.firstUnknown == nil {
		p.firstUnknown = p.errorAt(node, "there is no setting called "+strings.Join(key, "."))
	}
}

func (p *configParser) wrongType(node *unstable.Node, typeName string) error {
	return p.errorAt(node, wrongTypeText+typeName)
}

// wrongItem is wrongType for one value of a key, which may be on a line of its own.
func (p *configParser) wrongItem(node, item *unstable.Node) error {
	hasPosition := item.Raw.Length > 0
	if !hasPosition {
		return p.wrongType(node, typeNames[item.Kind])
	}

	return lineError(p.toml.Shape(item.Raw).Start.Line, wrongTypeText+typeNames[item.Kind])
}

// errorAt returns an error that names the line of a header's or a value's key.
func (p *configParser) errorAt(node *unstable.Node, problem string) error {
	key := node.Key()
	key.Next()

	return lineError(p.toml.Shape(key.Node().Raw).Start.Line, problem)
}

func lineError(line int, problem string) error { return fmt.Errorf("line %d: %s", line, problem) }

// keyOf returns the parts of the key of a header or a key and value.
func keyOf(node *unstable.Node) []string {
	var key []string
	for parts := node.Key(); parts.Next(); {
		key = append(key, string(parts.Node().Data))
	}

	return key
}

func childrenOf(node *unstable.Node) []*unstable.Node {
	var all []*unstable.Node
	for children := node.Children(); children.Next(); {
		all = append(all, children.Node())
	}

	return all
}

// valueOf returns a string, a boolean or an integer as text. An integer comes in decimal, however it was written.
func valueOf(node *unstable.Node) string {
	if node.Kind != unstable.Integer {
		return string(node.Data)
	}

	// CheckSyntax reports an integer that is malformed or too large.
	number, _ := strconv.ParseInt(string(node.Data), 0, 64)

	return strconv.FormatInt(number, 10)
}

// inTOML returns the type that a config has to give to a value of this kind.
func (k kind) inTOML() unstable.Kind {
	switch k {
	case boolKind:
		return unstable.Bool
	case numberKind:
		return unstable.Integer
	case textKind, wordKind, pathKind:
	}

	return unstable.String
}

// String returns what messages call a value of this kind.
func (k kind) String() string {
	switch k {
	case boolKind:
		return "bool"
	case numberKind:
		return "int"
	case textKind, wordKind, pathKind:
	}

	return "string"
}

// typeNames has what messages call TOML's types.
var typeNames = map[unstable.Kind]string{
	unstable.String:        "string",
	unstable.Bool:          "boolean",
	unstable.Integer:       "integer",
	unstable.Float:         "float",
	unstable.Array:         "array",
	unstable.InlineTable:   "inline table",
	unstable.DateTime:      "datetime",
	unstable.LocalDateTime: "local datetime",
	unstable.LocalDate:     "local date",
	unstable.LocalTime:     "local time",
}
