// Package dotenv splits a .env file into its statements, and says which are plain. Its errors never quote a value.
package dotenv

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"boxenv/internal/base/plain"
)

// Statement is one NAME=value, or a line that is not even that.
type Statement struct {
	Line   int
	Export bool
	Name   string // as it is written, which may be no name at all
	Value  string // with its quotes, and without its comment
	Err    error  // why tools would disagree about it
	Plain  bool   // neither it nor another statement of this name holds, or refers to, what could be a secret
}

// ErrNoName is the Err of a line without a name.
var ErrNoName = errors.New("it has no =; write NAME=value")

// Scan takes what text.Read returns. It goes on after a statement that it cannot read.
func Scan(source string) (all []Statement) {
	values, withheld := map[string]string{}, map[string]bool{}
	lost := false // inside what may be a value of several lines
	for line := 1; source != ""; {
		first, rest, _ := strings.Cut(source, "\n")
		if first = strings.TrimSpace(first); first != "" && first[0] != '#' {
			var s Statement
			s, rest = next(source)
			if lost && (!plain.IsName(s.Name) || s.Value == "" || s.Value == "=") && s.Name != strings.ToUpper(s.Name) {
				s = Statement{Err: ErrNoName} // The last line of base64.
			}
			value, ok := resolve(s, values)
			if withheld[s.Name] = withheld[s.Name] || !ok; len(value) > 256 {
				value = standIn
			}
			if values[s.Name] = value; !ok {
				values[s.Name] = notPlain
			}
			s.Line, lost = line, s.Err != nil
			all = append(all, s)
		}
		line += strings.Count(source[:len(source)-len(rest)], "\n")
		source = rest
	}
	for i := range all {
		all[i].Plain = !withheld[all[i].Name]
	}
	return all
}

// next cuts a statement from the start of source.
func next(source string) (s Statement, rest string) {
	line, rest, _ := strings.Cut(source, "\n")
	left, right, ok := strings.Cut(line, "=")
	if !ok {
		return Statement{Err: ErrNoName}, rest
	}
	s.Name = strings.TrimSpace(left)
	if words := strings.Fields(s.Name); len(words) == 2 && words[0] == "export" {
		s.Name, s.Export = words[1], true
	}
	value := strings.TrimLeftFunc(right, unicode.IsSpace)
	if value == "" || !strings.ContainsAny(value[:1], "'\"`") {
		s.Value = withoutComment(right)
		if strings.IndexAny(s.Value, "“”‘’") == 0 || strings.HasPrefix(s.Value, "#") || strings.HasSuffix(s.Value, `\`) {
			s.Err = Unclear(s.Name)
		}
		for line = s.Value; strings.HasSuffix(line, `\`); {
			line, rest, _ = strings.Cut(rest, "\n")
		}
		return s, rest
	}
	quoted := source[len(line)-len(value):]
	end := closingQuote(quoted)
	if end < 0 {
		s.Err = fmt.Errorf("the value of %s has no closing quote", s.Name)
		return s, rest
	}
	tail, after, _ := strings.Cut(quoted[end+1:], "\n")
	if withoutComment(" "+tail) != "" { // That quote may open a later line's value.
		s.Err = Unclear(s.Name)
		return s, rest
	}
	if s.Value = quoted[:end+1]; quoted[0] == '`' || quoted[end-1] == '\\' || end > 1 && quoted[end-1] == quoted[0] {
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

// What a reference stands for if its value is not in the file, and if it may be a secret.
const standIn, notPlain = "1", "\x00"

// resolve returns a statement's value with the earlier values that it names, and whether that is plain.
func resolve(s Statement, earlier map[string]string) (string, bool) {
	if s.Err != nil || !plain.IsName(s.Name) {
		return "", false
	}
	value := s.Value
	if strings.HasPrefix(value, "'") || strings.HasPrefix(value, `"`) {
		value = value[1 : len(value)-1]
	}
	if !strings.HasPrefix(s.Value, "'") {
		value = os.Expand(value, func(reference string) string {
			name, fallback, hasFallback := strings.Cut(reference, "-")
			name = strings.TrimSuffix(name, ":")
			known, ok := earlier[name]
			switch {
			case !plain.IsName(name) || !plain.Is(name, fallback) || !plain.Is(s.Name, fallback):
				return notPlain
			case ok:
				return known
			case hasFallback:
				return fallback
			case slices.Contains([]string{"HOME", "PWD", "PATH"}, name):
				return "/" + standIn
			case name == "USER" || strings.Contains(s.Value, "${"+name+"}"): // Without braces, it may be part of a password.
				return standIn
			}
			return notPlain
		})
	}
	return value, plain.Is(s.Name, value)
}

// Unclear is the error for a value that tools read in different ways.
func Unclear(name string) error {
	return fmt.Errorf("the value of %[1]s can be read in more than one way; put it in single quotes, or use `boxenv keys set %[1]s`", name)
}
