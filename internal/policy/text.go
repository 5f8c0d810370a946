package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// Text is a config file that is being edited. Its comments, layout and line ends are kept.
type Text string

type span struct{ start, end int }

func spanOf(r unstable.Range) span { return span{int(r.Offset), int(r.Offset + r.Length)} }

// entry is a table's header, or a key with its value.
type entry struct {
	span

	key      []string // the whole of it
	under    int      // how many of its parts a header or an inline table supplies
	value    int      // where that starts
	header   bool
	inInline bool
	items    []item
}

type item struct {
	span

	text string
}

func (t Text) entries() (all []entry) {
	var add func(node *unstable.Node, parent []string, inInline bool) []string
	add = func(node *unstable.Node, parent []string, inInline bool) []string {
		e := entry{key: slices.Clone(parent), under: len(parent), header: node.Kind != unstable.KeyValue, inInline: inInline}
		for parts := node.Key(); parts.Next(); {
			e.key, e.span = append(e.key, string(parts.Node().Data)), spanOf(parts.Node().Raw)
		}
		if e.header {
			e.start, e.end, e.under = t.lineStart(e.start), t.skip(e.end, " \t")+1, len(e.key)
			all = append(all, e)
			return e.key
		}
		e.value, e.span = t.skip(e.end, " \t="), spanOf(node.Raw)
		for items := node.Value().Children(); node.Value().Kind == unstable.Array && items.Next(); {
			e.items = append(e.items, item{spanOf(items.Node().Raw), string(items.Node().Data)})
		}
		all = append(all, e)
		for inner := node.Value().Children(); node.Value().Kind == unstable.InlineTable && inner.Next(); {
			add(inner.Node(), e.key, true)
		}
		return parent
	}
	var parser unstable.Parser
	var table []string
	for parser.Reset([]byte(t)); parser.NextExpression(); {
		if parser.Expression().Kind != unstable.KeyValue {
			table = nil
		}
		table = add(parser.Expression(), table, false)
	}
	return all
}

// shared counts the parts that two keys start with. Only a variable's name has a case.
func shared(a, b []string) (n int) {
	for n < min(len(a), len(b)) && (a[n] == b[n] || n < 2 && strings.EqualFold(a[n], b[n])) {
		n++
	}
	return n
}

// parts takes a setting's name apart. A variable's name may have dots of its own, and so may a program's.
func parts(setting string) []string {
	if last := strings.LastIndexByte(setting, '.'); strings.HasPrefix(setting, programsTable) && last > len(programsTable) {
		return []string{"programs", setting[len(programsTable):last], setting[last+1:]}
	}
	return strings.SplitN(setting, ".", 3)
}

func (t Text) find(setting string) (entry, bool) {
	key := parts(setting)
	for _, e := range t.entries() {
		if !e.header && len(e.key) == len(key) && shared(e.key, key) == len(key) {
			return e, true
		}
	}
	return entry{}, false
}

func (t Text) skip(at int, chars string) int {
	return len(t) - len(strings.TrimLeft(string(t[at:]), chars))
}

func (t Text) skipBack(at int, chars string) int {
	return len(strings.TrimRight(string(t[:at]), chars))
}

func (t Text) lineStart(at int) int { return strings.LastIndexByte(string(t[:at]), '\n') + 1 }

// lineEnd is after the line break, if there is one.
func (t Text) lineEnd(at int) int {
	if i := strings.IndexByte(string(t[at:]), '\n'); i >= 0 {
		return at + i + 1
	}
	return len(t)
}

func (t Text) indent(at int) string { return string(t[t.lineStart(at):t.skip(t.lineStart(at), " \t")]) }

func (t Text) replace(start, end int, with string) Text {
	if strings.Contains(string(t), "\r\n") {
		with = strings.ReplaceAll(with, "\n", "\r\n")
	}
	return t[:start] + Text(with) + t[end:]
}

// addLines takes the start of a line, or the end of the text.
func (t Text) addLines(at int, lines string) Text {
	if at > 0 && t[at-1] != '\n' {
		return t.replace(at, at, "\n"+strings.TrimSuffix(lines, "\n"))
	}
	return t.replace(at, at, lines)
}

// put gives a setting a value, which is spelled as TOML.
func (t Text) put(setting, value string) Text {
	if e, ok := t.find(setting); ok {
		return t.replace(e.value, e.end, value)
	}
	key, entries := parts(setting), t.entries()
	table := key[:len(key)-1]
	line := func(under int) string { return spellKey(key[under:]) + " = " + value }
	// It goes after the last of its nearest relatives.
	e, near := entry{}, min(1, len(table))
	for _, other := range entries {
		if n := shared(other.key, table); n >= near && n >= other.under {
			e, near = other, n
		}
	}
	switch {
	case e.key != nil && !e.header && len(e.key) == near && t[e.value] == '{':
		return t.replace(e.value+1, e.value+1, " "+line(near)+" ")
	case e.inInline:
		return t.replace(e.end, e.end, ", "+line(e.under))
	case e.key != nil:
		return t.addLines(t.lineEnd(e.end), t.indent(e.start)+line(e.under)+"\n")
	case len(table) > 0:
		return t.addLines(len(t), map[bool]string{false: "\n"}[t == ""]+"["+spellKey(table)+"]\n"+line(len(table))+"\n")
	case len(entries) == 0:
		return t.addLines(len(t), line(0)+"\n")
	}
	at := entries[0].start
	for at > 0 && t[t.skip(t.lineStart(at-1), " \t")] == '#' { // Those comments are the first table's.
		at = t.lineStart(at - 1)
	}
	return t.addLines(at, line(0)+"\n")
}

func spellKey(key []string) string {
	spelled := slices.Clone(key)
	for i, part := range key {
		if !regexp.MustCompile(`^[\w-]+$`).MatchString(part) {
			spelled[i] = quote(part)
		}
	}
	return strings.Join(spelled, ".")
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

// Set gives a setting that is no list a value.
func (t Text) Set(setting, value string) Text { return t.put(setting, spell(setting, value)) }

// SetList gives a list these values alone.
func (t Text) SetList(setting string, values []string) Text {
	e, found := t.find(setting)
	if s, _ := SettingNamed(setting); !found || t[e.value] != '[' || s.IsCommand {
		return t.put(setting, spellList(setting, values))
	}
	for _, value := range values {
		t = t.Add(setting, value)
	}
	for _, old := range e.items {
		if !slices.Contains(values, old.text) {
			t = t.without(setting, old.text)
		}
	}
	return t
}

// Items returns the values of a list, and whether the text has that setting.
func (t Text) Items(setting string) (values []string, found bool) {
	e, found := t.find(setting)
	for _, item := range e.items {
		values = append(values, item.text)
	}
	return values, found
}

// Add puts a value at the end of a list, unless it is in it.
func (t Text) Add(setting, value string) Text {
	e, found := t.find(setting)
	spelled := spell(setting, value)
	switch {
	case !found:
		return t.put(setting, "["+spelled+"]")
	case t[e.value] != '[', slices.ContainsFunc(e.items, func(i item) bool { return i.text == value }):
		return t
	case len(e.items) == 0:
		return t.replace(e.value+1, e.value+1, spelled)
	}
	last := e.items[len(e.items)-1]
	switch next := t.lineEnd(last.end); {
	case next >= e.end || t.lineStart(last.start) < e.value:
		return t.replace(last.end, last.end, ", "+spelled)
	case t[t.skip(last.end, " \t")] == ',':
		return t.replace(next, next, t.indent(last.start)+spelled+",\n")
	default:
		return t.replace(next, next, t.indent(last.start)+spelled+"\n").replace(last.end, last.end, ",")
	}
}

func (t Text) without(setting, value string) Text {
	e, _ := t.find(setting)
	at := slices.IndexFunc(e.items, func(i item) bool { return i.text == value && i.end > 0 })
	if at < 0 {
		return t
	}
	return t.cutListed(e.items[at].span).without(setting, value)
}

// Remove takes a value out of a list, and then the list if nothing is left in it.
func (t Text) Remove(setting, value string) Text {
	after := t.without(setting, value)
	if e, _ := after.find(setting); after != t && strings.Trim(string(after[e.value:e.end]), "[] \t\r\n") == "" {
		return after.Unset(setting)
	}
	return after
}

// cutListed removes something from among commas.
func (t Text) cutListed(s span) Text {
	if after := t.skip(s.end, " \t\r\n"); t[after] == ',' {
		return t.cut(span{s.start, t.skip(after+1, " \t")})
	} else if before := t.skipBack(s.start, " \t"); t[before-1] == ',' {
		s.start = before - 1
	}
	return t.cut(s)
}

// cut removes a span, and its line if that is then empty.
func (t Text) cut(s span) Text {
	start, end := t.lineStart(s.start), t.lineEnd(s.end)
	if strings.TrimSpace(string(t[start:s.start]+t[s.end:end])) != "" {
		return t.replace(s.start, s.end, "")
	}
	if t[end-1] != '\n' && start > 0 { // The text has no last line break, and gets none.
		start = len(strings.TrimSuffix(string(t[:start-1]), "\r"))
	}
	return t.replace(start, end, "")
}

// Unset removes a setting, and then its table's header if not even a comment is left under that.
func (t Text) Unset(setting string) Text {
	e, found := t.find(setting)
	if !found {
		return t
	} else if e.inInline {
		return t.cutListed(e.span)
	}
	t = t.cut(span{e.start, t.skip(e.end, " \t")})
	entries := append(t.entries(), entry{span: span{len(t), len(t)}, header: true})
	for i, h := range entries[:len(entries)-1] {
		next := entries[i+1]
		if h.header && next.header && len(h.key) == e.under && shared(h.key, e.key) == e.under && strings.TrimSpace(string(t[h.end:next.start])) == "" {
			if h.start > 0 && strings.TrimSpace(string(t[t.lineStart(h.start-1):h.start])) == "" {
				h.start = t.lineStart(h.start - 1)
			}
			return t.cut(h.span)
		}
	}
	return t
}
