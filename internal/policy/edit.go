package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// Text is a config file that is being edited. Its comments and layout are kept.
type Text string

// place is where a setting, such as "net.mode", is or would go.
type place struct {
	found      bool
	start, end int    // of the value if it is found, or else where to add a line
	prefix     string // what goes in front of the new key
	items      map[string]unstable.Range
}

func (t Text) find(setting string) place {
	table, _, _ := strings.Cut(setting, ".")
	at := place{start: len(t), prefix: "[" + table + "]\n"}
	if t != "" {
		at.prefix = "\n" + at.prefix
	}
	var parser unstable.Parser
	var current []string
	for parser.Reset([]byte(t)); parser.NextExpression(); {
		node := parser.Expression()
		var key []string
		var last unstable.Range
		for parts := node.Key(); parts.Next(); {
			key, last = append(key, string(parts.Node().Data)), parts.Node().Raw
		}
		keyEnd := int(last.Offset + last.Length)
		switch {
		case node.Kind != unstable.KeyValue:
			if current = key; slices.Equal(key, []string{table}) {
				at.start, at.prefix = keyEnd+strings.IndexByte(string(t[keyEnd:]), '\n')+1, ""
			}
		case strings.EqualFold(strings.Join(slices.Concat(current, key), "."), setting):
			at = place{found: true, start: len(t) - len(strings.TrimLeft(string(t[keyEnd:]), " \t=")), items: map[string]unstable.Range{}}
			at.end = at.start + int(node.Value().Raw.Length)
			for items := node.Value().Children(); items.Next(); {
				at.items[string(items.Node().Data)] = items.Node().Raw
			}
			return at
		case len(current) == 0 && key[0] == table:
			at.start, at.prefix = strings.LastIndexByte(string(t[:last.Offset]), '\n')+1, table+"."
		}
	}
	return at
}

func (t Text) replace(start, end int, with string) Text { return t[:start] + Text(with) + t[end:] }

func (t Text) whole() Text {
	if t != "" && !strings.HasSuffix(string(t), "\n") {
		return t + "\n"
	}
	return t
}

func (t Text) addLine(at place, setting, value string) Text {
	_, name, _ := strings.Cut(setting, ".")
	return t.replace(at.start, at.start, at.prefix+name+" = "+value+"\n")
}

// quote writes a TOML string.
func quote(value string) string {
	return `"` + regexp.MustCompile(`["\\\x00-\x1f\x7f]`).ReplaceAllStringFunc(value, func(char string) string {
		if char == `"` || char == `\` {
			return `\` + char
		}
		return fmt.Sprintf(`\u%04x`, char[0])
	}) + `"`
}

// Set gives a setting a value that is a string.
func (t Text) Set(setting, value string) Text {
	t = t.whole()
	at := t.find(setting)
	if at.found {
		return t.replace(at.start, at.end, quote(value))
	}
	return t.addLine(at, setting, quote(value))
}

// Add puts a value at the front of a list, unless it is in it.
func (t Text) Add(setting, value string) Text { return t.add(setting, value, quote(value)) }

// AddNumber is Add for a list of numbers.
func (t Text) AddNumber(setting string, value int) Text {
	return t.add(setting, fmt.Sprint(value), fmt.Sprint(value))
}

func (t Text) add(setting, value, spelled string) Text {
	t = t.whole()
	at := t.find(setting)
	_, present := at.items[value]
	switch {
	case !at.found:
		return t.addLine(at, setting, "["+spelled+"]")
	case present:
		return t
	case t[at.start+1] == '\n':
		return t.replace(at.start+1, at.start+1, "\n  "+spelled+",")
	case len(at.items) == 0:
		return t.replace(at.start+1, at.start+1, spelled)
	}
	return t.replace(at.start+1, at.start+1, spelled+", ")
}

// Remove takes a value out of a list.
func (t Text) Remove(setting, value string) Text {
	item, ok := t.find(setting).items[value]
	if !ok {
		return t
	}
	end := int(item.Offset + item.Length)
	return t.replace(int(item.Offset), end+len(regexp.MustCompile(`^(\s*, ?)?`).FindString(string(t[end:]))), "").Remove(setting, value)
}

// edited returns the text after change, if both are valid configs.
func (t Text) edited(origin string, change func(Text) Text) (Text, error) {
	check := func(text Text) error {
		p, err := Default()
		return errors.Join(err, p.apply(string(text), origin))
	}
	if err := check(t); err != nil {
		return t, err
	}
	after := change(t)
	if err := check(after); err != nil {
		return t, fmt.Errorf("cannot make this change, so edit the file by hand: %w", err)
	}
	return after, nil
}

// Line is a setting whose list holds one value, as it would be typed.
func Line(setting, value string) string { return setting + " = [" + quote(value) + "]" }
