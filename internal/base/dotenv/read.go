package dotenv

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"boxenv/internal/base/keyrule"
	"boxenv/internal/base/text"
)

// File is an env file, sorted for an import.
type File struct {
	// Values has each variable that can be stored as a key.
	Values map[string]string
	// Empty lists the names that have no value.
	Empty []string
	// Plain lists the names that were left out because their values are no secrets.
	Plain []string
	// Unreadable has an error for each line that is unclear or cannot be a key. No value rests on such a line.
	Unreadable []error
}

// Parse reads an env file, and fails at the first line that it cannot read.
// It returns the values, and the names that have none.
func Parse(r io.Reader) (values map[string]string, empty []string, err error) {
	file, err := Read(r, true)
	if len(file.Unreadable) > 0 {
		return nil, nil, file.Unreadable[0]
	}

	return file.Values, file.Empty, err
}

// Read reads an env file, and goes on after a line that it cannot read.
// Unless withPlain is set, it leaves out the variables whose values are no secrets.
//
// godotenv gives each value its meaning, but guesses where a line is unclear. So each line is first checked and
// stripped of its comment, and godotenv gets only those that pass.
func Read(r io.Reader, withPlain bool) (File, error) {
	source, err := text.Read(r)
	if err != nil {
		return File{}, err
	}

	var file File
	checked := checkedLines{sizes: map[string]int{}}
	leftOut := map[string]bool{}

	for _, statement := range Scan(source) {
		err := checked.add(statement)

		unwanted := statement.Plain && !withPlain
		if unwanted && !errors.Is(err, keyrule.ErrBadName) {
			leftOut[statement.Name] = true
		}
		if err != nil && !unwanted {
			file.Unreadable = append(file.Unreadable, fmt.Errorf("line %d: %w", statement.Line, err))
		}
	}

	values, err := checked.values()
	if err != nil {
		return file, err
	}

	for _, name := range slices.Sorted(maps.Keys(values)) {
		if values[name] == "" {
			file.Empty = append(file.Empty, name)
			delete(leftOut, name)
			delete(values, name)
		} else if leftOut[name] {
			delete(values, name)
		}
	}

	file.Values = values
	file.Plain = slices.Sorted(maps.Keys(leftOut))

	return file, nil
}

// checkedLines collects the statements that godotenv reads as every other tool would.
type checkedLines struct {
	// source has those statements, one after another.
	source strings.Builder
	// sizes has, for each name whose last statement passed, the most that its value can take once its references are
	// expanded. A few lines that refer to each other could otherwise fill the memory.
	sizes map[string]int
	// total is the sum of the sizes of all statements so far.
	total int
}

// add takes a statement in, or returns why it cannot be a key.
func (c *checkedLines) add(statement Statement) error {
	// If the value were absent, godotenv would take the next line for it.
	value := cmp.Or(statement.Value, "''")

	if err := c.check(statement, value); err != nil {
		// The statement would have replaced an earlier value of its name, so that one no longer counts.
		delete(c.sizes, statement.Name)
		return err
	}

	c.source.WriteString(statement.Name + "=" + value + "\n")

	return nil
}

// check returns why a statement cannot be a key, and notes the size of its value.
func (c *checkedLines) check(statement Statement, value string) error {
	if errors.Is(statement.Err, ErrNoName) {
		return statement.Err
	}
	// The name comes first, since the other errors quote it, and a bad one may be part of a value.
	if err := keyrule.CheckName(statement.Name); err != nil {
		return err
	}
	if statement.Err != nil {
		return statement.Err
	}

	size, err := c.expandedSize(statement.Name, value)
	if err != nil {
		return err
	}
	c.sizes[statement.Name] = size
	c.total += size

	if size > keyrule.MaxValue+len(`""`) {
		return keyrule.TooLong(statement.Name)
	}
	if c.total > text.MaxFile {
		return errors.New("the values are larger than the limit of 1 MiB in all")
	}

	return nil
}

// expandedSize returns the most that a value, which still has its quotes, can take once its references are expanded.
// It refuses the escapes and references on which tools disagree.
func (c *checkedLines) expandedSize(name, value string) (int, error) {
	size := len(value)
	if value[0] == '\'' {
		return size, nil
	}

	doubleQuoted := value[0] == '"'
	for i := 0; i < len(value); i++ {
		rest := value[i+1:]

		switch {
		case value[i] == '\\' && doubleQuoted:
			if !isClearEscape(rest) {
				return 0, Unclear(name)
			}
			i++
		case value[i] == '$':
			referenced, known := c.sizes[referencedName(rest)]
			afterBackslash := i > 0 && value[i-1] == '\\'
			if !known || afterBackslash {
				return 0, fmt.Errorf("the value of %s has a $ that names no earlier key; "+
					"put the value in single quotes to keep it as it is", name)
			}
			size += referenced
		}
	}

	return size, nil
}

// isClearEscape reports whether all tools agree on a backslash in double quotes. rest is what follows the backslash.
func isClearEscape(rest string) bool {
	// Each of \\$ and \$( starts with a usual escape, but godotenv misreads them.
	if strings.HasPrefix(rest, `\$`) || strings.HasPrefix(rest, "$(") {
		return false
	}

	return strings.ContainsAny(rest[:1], `nr$"\`)
}

// referencedName returns the name with which the text after a $ starts, or "" if godotenv and a shell would not read
// the same one. godotenv knows only names in capitals, and does not match braces.
func referencedName(afterDollar string) string {
	rest, opened := strings.CutPrefix(afterDollar, "{")
	name := keyrule.LeadingName(rest)
	closed := strings.HasPrefix(rest[len(name):], "}")

	if opened != closed || name != strings.ToUpper(name) {
		return ""
	}

	return name
}

// values has godotenv read the statements. It returns the value of each name whose last statement passed.
func (c *checkedLines) values() (map[string]string, error) {
	// The errors of godotenv quote the file, so they are never passed on.
	errNoList := errors.New("it is not a list of NAME=value lines")

	values, err := godotenv.Unmarshal(c.source.String())
	if err != nil {
		return nil, errNoList
	}

	for name := range values {
		if _, passed := c.sizes[name]; !passed {
			delete(values, name)
		}
	}
	if len(values) != len(c.sizes) {
		return nil, errNoList
	}

	return values, nil
}
