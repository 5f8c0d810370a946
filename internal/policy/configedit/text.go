package configedit

import (
	"regexp"
	"slices"
	"strings"

	"boxenv/internal/policy"
)

// Text is a config that is being edited. Each method returns a new text, in which all else is as it was.
//
// The TOML library can say where each key and value is, but cannot write a file back with its comments.
type Text string

// Set gives a value to a setting that is no list.
func (t Text) Set(setting, value string) Text { return t.put(setting, policy.Spell(setting, value)) }

// SetList gives a list these values alone. Those that it has already keep their places and comments.
func (t Text) SetList(setting string, values []string) Text {
	old, found := t.find(setting)

	// A name that is no setting's is no command either.
	known, _ := policy.SettingNamed(setting)
	if !found || !t.hasList(old) || known.IsCommand() {
		return t.put(setting, policy.SpellList(setting, values))
	}

	for _, value := range values {
		t = t.Add(setting, value)
	}
	for _, item := range old.items {
		if !slices.Contains(values, item.value) {
			t = t.without(setting, item.value)
		}
	}

	return t
}

// Items returns the values of a list, and whether the text has that setting.
func (t Text) Items(setting string) (values []string, found bool) {
	e, found := t.find(setting)
	for _, item := range e.items {
		values = append(values, item.value)
	}

	return values, found
}

// Add puts a value at the end of a list, unless it is in it. It leaves alone a setting whose value is no list.
func (t Text) Add(setting, value string) Text {
	spelled := policy.Spell(setting, value)

	e, found := t.find(setting)
	if !found {
		return t.put(setting, "["+spelled+"]")
	}

	isListed := slices.ContainsFunc(e.items, func(i item) bool { return i.value == value })
	if isListed || !t.hasList(e) {
		return t
	}

	return t.appendItem(e, spelled)
}

// appendItem adds to a list in the list's own layout.
func (t Text) appendItem(list entry, spelled string) Text {
	if len(list.items) == 0 {
		return t.insert(list.valueStart+1, spelled)
	}

	last := list.items[len(list.items)-1]
	nextLine := t.lineEnd(last.end)

	onOpeningLine := t.lineStart(last.start) < list.valueStart
	onClosingLine := nextLine >= list.end
	if onOpeningLine || onClosingLine {
		return t.insert(last.end, ", "+spelled)
	}

	// The items have lines of their own. The new one ends with a comma if the last one did.
	line := t.indent(last.start) + spelled
	if t[t.skip(last.end, blanks)] == ',' {
		return t.insert(nextLine, line+",\n")
	}

	return t.insert(nextLine, line+"\n").insert(last.end, ",")
}

// Remove takes a value out of a list, and then the list itself if not even a comment is left in it.
func (t Text) Remove(setting, value string) Text {
	after := t.without(setting, value)
	if after == t {
		return t
	}

	list, _ := after.find(setting)
	if strings.Trim(string(after[list.valueStart:list.end]), "[]"+whiteSpace) == "" {
		return after.Unset(setting)
	}

	return after
}

// without takes a value out of a list, as often as it is in it.
func (t Text) without(setting, value string) Text {
	list, _ := t.find(setting)

	for _, item := range list.items {
		// The library gives no position for a list within a list, so that cannot be cut.
		if item.value == value && item.end > 0 {
			return t.cutWithComma(item.span).without(setting, value)
		}
	}

	return t
}

// Unset removes a setting, and then its table's header if not even a comment is left under that.
func (t Text) Unset(setting string) Text {
	e, found := t.find(setting)
	if !found {
		return t
	}
	if e.inInlineTable {
		return t.cutWithComma(e.span)
	}

	t = t.cut(span{start: e.start, end: t.skip(e.end, blanks)})

	return t.withoutEmptyTable(e.key[:e.supplied])
}

// withoutEmptyTable removes a table's header, with the blank line before it, if nothing is under it.
func (t Text) withoutEmptyTable(table []string) Text {
	entries := t.entries()

	for i, header := range entries {
		if !header.isHeader || !sameKey(header.key, table) {
			continue
		}

		end := len(t)
		if i+1 < len(entries) {
			next := entries[i+1]
			if !next.isHeader {
				continue
			}
			end = next.start
		}
		if !t.isBlank(header.end, end) {
			continue
		}

		if header.start > 0 {
			if lineBefore := t.lineStart(header.start - 1); t.isBlank(lineBefore, header.start) {
				header.start = lineBefore
			}
		}

		return t.cut(header.span)
	}

	return t
}

func (t Text) hasList(e entry) bool { return t[e.valueStart] == '[' }

// put gives a setting a value that is already spelled as TOML.
func (t Text) put(setting, value string) Text {
	if e, found := t.find(setting); found {
		return t.replace(span{start: e.valueStart, end: e.end}, value)
	}

	key := policy.KeyParts(setting)
	table := key[:len(key)-1]

	if neighbour, found := t.neighbourIn(table); found {
		return t.putAfter(neighbour, key, value)
	}

	line := keyValue(key[len(table):], value) + "\n"
	if len(table) == 0 {
		return t.insertLines(t.endOfTop(), line)
	}

	header := "[" + spellKey(table) + "]\n"
	if t != "" {
		header = "\n" + header
	}

	return t.insertLines(len(t), header+line)
}

// neighbourIn returns the entry after which a new key of a table goes. Of those from whose place the table can be
// named, that is the last one that has the most of its key in common with the table.
func (t Text) neighbourIn(table []string) (neighbour entry, found bool) {
	// A key at the top can follow any other at the top. A key in a table needs at least its first part in common.
	most := min(1, len(table))

	for _, e := range t.entries() {
		common := commonParts(e.key, table)
		if common >= most && common >= e.supplied {
			neighbour = e
			most = common
			found = true
		}
	}

	return neighbour, found
}

// putAfter adds a key after its neighbour, or inside it if that is an inline table to which the key belongs.
func (t Text) putAfter(neighbour entry, key []string, value string) Text {
	table := key[:len(key)-1]
	isInlineTable := !neighbour.isHeader && t[neighbour.valueStart] == '{'

	// Such a table is empty, or else one of its keys would be the neighbour.
	if isInlineTable && commonParts(neighbour.key, table) == len(neighbour.key) {
		return t.insert(neighbour.valueStart+1, " "+keyValue(key[len(neighbour.key):], value)+" ")
	}

	added := keyValue(key[neighbour.supplied:], value)
	if neighbour.inInlineTable {
		return t.insert(neighbour.end, ", "+added)
	}

	return t.insertLines(t.lineEnd(neighbour.end), t.indent(neighbour.start)+added+"\n")
}

// endOfTop returns where the first key at the top of a text goes: before the first table and the comments right above
// that, which are about the table.
func (t Text) endOfTop() int {
	entries := t.entries()
	if len(entries) == 0 {
		return len(t)
	}

	at := entries[0].start
	for at > 0 {
		lineBefore := t.lineStart(at - 1)
		if t[t.skip(lineBefore, blanks)] != '#' {
			break
		}
		at = lineBefore
	}

	return at
}

func keyValue(key []string, value string) string { return spellKey(key) + " = " + value }

// spellKey writes a dotted key, with quotes around the parts that need them.
func spellKey(key []string) string {
	bare := regexp.MustCompile(`^[\w-]+$`)

	var spelled []string
	for _, part := range key {
		if !bare.MatchString(part) {
			part = policy.Quote(part)
		}
		spelled = append(spelled, part)
	}

	return strings.Join(spelled, ".")
}
