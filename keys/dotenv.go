package keys

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/joho/godotenv"

	"boxenv/internal/base/text"
)

// ParseDotenv reads a .env file. It returns the values, and the names that have none.
//
// godotenv gives each value its meaning, but guesses where a line is unclear,
// so every line is first checked and stripped of its comment.
func ParseDotenv(r io.Reader) (values map[string]string, empty []string, err error) {
	rest, err := text.Read(r)
	if err != nil {
		return nil, nil, err
	}
	var checked strings.Builder
	sizes := sizes{of: map[string]int{}}
	for line := 1; rest != ""; {
		name, value, after, err := nextStatement(rest)
		if err == nil && name != "" {
			err = sizes.add(name, value)
			checked.WriteString(name + "=" + value + "\n")
		}
		if err != nil {
			return nil, nil, fmt.Errorf("line %d: %w", line, err)
		}
		line += strings.Count(rest[:len(rest)-len(after)], "\n")
		rest = after
	}
	// godotenv's errors quote the file.
	if values, err = godotenv.Unmarshal(checked.String()); err != nil || len(values) != len(sizes.of) {
		return nil, nil, errors.New("it is not a list of NAME=value lines")
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if values[name] == "" {
			delete(values, name)
			empty = append(empty, name)
		}
	}
	return values, empty, nil
}

// nextStatement cuts one statement, blank line or comment from the start of source. The value keeps its quotes.
func nextStatement(source string) (name, value, rest string, err error) {
	line, rest, _ := strings.Cut(source, "\n")
	if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
		return "", "", rest, nil
	}
	left, right, ok := strings.Cut(line, "=")
	if !ok {
		return "", "", "", errors.New("it has no =; write NAME=value")
	}
	name = strings.TrimSpace(left)
	if words := strings.Fields(name); len(words) == 2 && words[0] == "export" {
		name = words[1]
	}
	if err := CheckName(name); err != nil {
		return "", "", "", err
	}
	value = strings.TrimLeftFunc(right, unicode.IsSpace)
	if value == "" || !strings.ContainsAny(value[:1], `'"`) {
		value = withoutComment(right)
		if strings.IndexAny(value, "`“”‘’") == 0 || strings.HasPrefix(value, "#") || strings.HasSuffix(value, `\`) {
			return "", "", "", unclear(name)
		}
		if value == "" {
			value = "''" // godotenv would take the next line for the value.
		}
		return name, value, rest, nil
	}
	quoted := source[len(line)-len(value):]
	end := closingQuote(quoted)
	if end < 0 {
		return "", "", "", fmt.Errorf("the value of %s has no closing quote", name)
	}
	tail, rest, _ := strings.Cut(quoted[end+1:], "\n")
	if withoutComment(" "+tail) != "" || quoted[end-1] == '\\' || end > 1 && quoted[end-1] == quoted[0] {
		return "", "", "", unclear(name)
	}
	return name, quoted[:end+1], rest, nil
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

// sizes bounds what each value grows to once its references are expanded.
type sizes struct {
	of    map[string]int
	total int
}

// add checks the escapes and references in value, and notes its size.
func (s *sizes) add(name, value string) error {
	size := len(value)
	for i := 0; value[0] != '\'' && i < len(value); i++ {
		rest := value[i+1:]
		switch {
		case value[i] == '\\' && value[0] == '"':
			if !strings.ContainsAny(rest[:1], `nr$"\`) || strings.HasPrefix(rest, `\$`) || strings.HasPrefix(rest, "$(") {
				return unclear(name)
			}
			i++
		case value[i] == '$':
			referenced, ok := s.of[reference(rest)]
			if !ok || i > 0 && value[i-1] == '\\' {
				return fmt.Errorf("the value of %s has a $ that names no earlier key; put the value in single quotes to keep it as it is", name)
			}
			size += referenced
		}
	}
	if s.of[name], s.total = size, s.total+size; size > MaxValue+len(`""`) {
		return tooLong(name)
	}
	if s.total > text.MaxFile {
		return errors.New("the values are larger than the limit of 1 MiB in all")
	}
	return nil
}

// reference returns the name that follows a $, if godotenv and a shell would read the same one.
func reference(s string) string {
	s, braced := strings.CutPrefix(s, "{")
	name := s[:nameLength(s)]
	if braced != strings.HasPrefix(s[len(name):], "}") || name != strings.ToUpper(name) {
		return ""
	}
	return name
}

func unclear(name string) error {
	return fmt.Errorf("the value of %[1]s can be read in more than one way; put it in single quotes, or use `boxenv keys set %[1]s`", name)
}
