// Package dotenv splits a .env file into its statements, and says which are plain. Its errors never quote a value.
package dotenv

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"boxenv/internal/base/plain"
)

// Statement is one NAME=value, or a line that is not even that.
type Statement struct {
	// Line is the number of the statement's first line.
	Line int
	// Export is set if the word export stands before the name.
	Export bool
	// Name is what stands before the =, which may be no name at all.
	Name string
	// Value is the value as it is written, with its quotes and without its comment.
	Value string
	// Err says why tools would disagree about the statement.
	Err error
	// Plain is set if no statement of this name contains, or refers to, what could be a secret.
	Plain bool
}

// ErrNoName is the Err of a line without a name.
var ErrNoName = errors.New("it has no =; write NAME=value")

// Unclear returns the error for a value that tools read in different ways.
func Unclear(name string) error {
	return fmt.Errorf("the value of %[1]s can be read in more than one way; "+
		"put it in single quotes, or use `boxenv keys set %[1]s`", name)
}

// Scan splits what text.Read returns into statements. It goes on after a statement that it cannot read.
func Scan(source string) []Statement {
	var all []Statement
	line := 1
	// After a statement that cannot be read, the next lines may be the rest of a value of several lines.
	afterError := false
	for source != "" {
		first, rest, _ := strings.Cut(source, "\n")
		first = strings.TrimSpace(first)
		if first != "" && !strings.HasPrefix(first, "#") {
			var statement Statement
			statement, rest = next(source)
			if afterError && resemblesBase64(statement) {
				statement = Statement{Err: ErrNoName}
			}
			statement.Line = line
			afterError = statement.Err != nil
			all = append(all, statement)
		}
		consumed := source[:len(source)-len(rest)]
		line += strings.Count(consumed, "\n")
		source = rest
	}
	markPlain(all)
	return all
}

// resemblesBase64 reports a statement that may be the last line of a key, whose padding has been taken for an =.
// Its name must then not be shown.
func resemblesBase64(s Statement) bool {
	if s.Name == strings.ToUpper(s.Name) {
		return false
	}
	return !plain.IsName(s.Name) || s.Value == "" || s.Value == "="
}

// next cuts a statement from the start of source.
func next(source string) (s Statement, rest string) {
	line, rest, _ := strings.Cut(source, "\n")
	left, right, found := strings.Cut(line, "=")
	if !found {
		return Statement{Err: ErrNoName}, rest
	}
	s.Name = strings.TrimSpace(left)
	if words := strings.Fields(s.Name); len(words) == 2 && words[0] == "export" {
		s.Name = words[1]
		s.Export = true
	}

	value := strings.TrimLeftFunc(right, unicode.IsSpace)
	if strings.IndexAny(value, "'\"`") != 0 {
		return withBareValue(s, right, rest)
	}
	return withQuotedValue(s, source[len(line)-len(value):], rest)
}

// withBareValue completes a statement whose value has no quotes. It returns what is left of the later lines.
func withBareValue(s Statement, value, laterLines string) (Statement, string) {
	s.Value = withoutComment(value)
	hasCurlyQuote := strings.IndexAny(s.Value, "“”‘’") == 0
	if hasCurlyQuote || strings.HasPrefix(s.Value, "#") || strings.HasSuffix(s.Value, `\`) {
		s.Err = Unclear(s.Name)
	}
	// For a shell, a backslash at the end continues the line. Such lines are no statements of their own.
	line := s.Value
	for strings.HasSuffix(line, `\`) {
		line, laterLines, _ = strings.Cut(laterLines, "\n")
	}
	return s, laterLines
}

// withQuotedValue completes a statement from the text that starts at its opening quote, and returns the text after it.
// If the end of the value cannot be found, reading goes on with laterLines, which follow the statement's first line.
func withQuotedValue(s Statement, quoted, laterLines string) (Statement, string) {
	end := closingQuote(quoted)
	if end < 0 {
		s.Err = fmt.Errorf("the value of %s has no closing quote", s.Name)
		return s, laterLines
	}
	restOfLine, after, _ := strings.Cut(quoted[end+1:], "\n")
	if withoutComment(" "+restOfLine) != "" {
		// What was taken for the closing quote may open a later line's value.
		s.Err = Unclear(s.Name)
		return s, laterLines
	}

	s.Value = quoted[:end+1]
	quote := quoted[0]
	last := quoted[end-1]
	// Tools disagree about backticks, and about a value that ends in a backslash or in an escaped quote.
	if quote == '`' || last == '\\' || (end > 1 && last == quote) {
		s.Err = Unclear(s.Name)
	}
	return s, after
}

// withoutComment trims s, and cuts it at the first # that follows a space.
func withoutComment(s string) string {
	afterSpace := false
	for i, r := range s {
		if r == '#' && afterSpace {
			s = s[:i]
			break
		}
		afterSpace = unicode.IsSpace(r)
	}
	return strings.TrimSpace(s)
}

// closingQuote returns the offset of the quote that ends a value, or -1. Only double quotes can be escaped.
func closingQuote(quoted string) int {
	for i := 1; i < len(quoted); i++ {
		if quoted[i] == quoted[0] {
			return i
		}
		if quoted[i] == '\\' && quoted[0] == '"' {
			i++
		}
	}
	return -1
}
