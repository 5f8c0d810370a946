package configedit

import "strings"

// This file moves about in a text, and cuts and pastes. Positions count bytes.

const (
	blanks     = " \t"
	whiteSpace = " \t\r\n"
)

// skip returns the first position from at on whose byte is none of chars.
func (t Text) skip(at int, chars string) int {
	return len(t) - len(strings.TrimLeft(string(t[at:]), chars))
}

// skipBack returns the position after the last byte before at that is none of chars.
func (t Text) skipBack(at int, chars string) int {
	return len(strings.TrimRight(string(t[:at]), chars))
}

// lineStart returns the start of the line that at is in.
func (t Text) lineStart(at int) int { return strings.LastIndexByte(string(t[:at]), '\n') + 1 }

// lineEnd returns the start of the line after the one that at is in, or else the end of the text.
func (t Text) lineEnd(at int) int {
	length := strings.IndexByte(string(t[at:]), '\n')
	if length < 0 {
		return len(t)
	}

	return at + length + 1
}

// indent returns the blanks at the start of the line that at is in.
func (t Text) indent(at int) string {
	start := t.lineStart(at)

	return string(t[start:t.skip(start, blanks)])
}

// isBlank reports whether the text has nothing but white space between two positions.
func (t Text) isBlank(start, end int) bool { return strings.TrimSpace(string(t[start:end])) == "" }

// replace puts a string in the place of a span, with the line ends that the text has.
func (t Text) replace(s span, with string) Text {
	if strings.Contains(string(t), "\r\n") {
		with = strings.ReplaceAll(with, "\n", "\r\n")
	}

	return t[:s.start] + Text(with) + t[s.end:]
}

func (t Text) insert(at int, added string) Text { return t.replace(span{start: at, end: at}, added) }

// insertLines inserts whole lines, at the start of a line or at the end of the text.
// A text that ends without a line break still does afterwards.
func (t Text) insertLines(at int, lines string) Text {
	if at > 0 && t[at-1] != '\n' {
		lines = "\n" + strings.TrimSuffix(lines, "\n")
	}

	return t.insert(at, lines)
}

// cut removes a span, and its line too if nothing else is on it.
func (t Text) cut(s span) Text {
	line := span{start: t.lineStart(s.start), end: t.lineEnd(s.end)}
	if !t.isBlank(line.start, s.start) || !t.isBlank(s.end, line.end) {
		return t.replace(s, "")
	}

	// A text that ends without a line break still does afterwards, so the break before its last line goes.
	if t[line.end-1] != '\n' && line.start > 0 {
		line.start = len(strings.TrimSuffix(string(t[:line.start-1]), "\r"))
	}

	return t.replace(line, "")
}

// cutWithComma removes an element of a list or of an inline table, with the comma after it or else the one before it.
func (t Text) cutWithComma(s span) Text {
	after := t.skip(s.end, whiteSpace)
	before := t.skipBack(s.start, blanks) - 1

	if t[after] == ',' {
		s.end = t.skip(after+1, blanks)
	} else if t[before] == ',' {
		s.start = before
	}

	return t.cut(s)
}
