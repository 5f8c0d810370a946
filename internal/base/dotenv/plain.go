package dotenv

import (
	"os"
	"strings"

	"boxenv/internal/base/plain"
)

// This file decides which statements a box may read. A value is judged with its references to other variables filled
// in, so that DSN=$USER:$PASSWORD is withheld along with the password.

const (
	// standIn is a harmless value, which takes the place of one that is not in the file.
	standIn = "1"
	// notPlain takes the place of a value that may be a secret. No value that contains it is plain.
	notPlain = "\x00"
	// maxRemembered is the length of the longest value that is filled in for a reference. Without such a limit,
	// a few lines that each refer twice to the one before would fill the memory.
	maxRemembered = 256
)

// markPlain sets Plain in each statement.
func markPlain(all []Statement) {
	earlier := map[string]string{}
	withheld := map[string]bool{}
	for _, statement := range all {
		value, isPlain := resolve(statement, earlier)
		switch {
		case !isPlain:
			withheld[statement.Name] = true
			earlier[statement.Name] = notPlain
		case len(value) > maxRemembered:
			earlier[statement.Name] = standIn
		default:
			earlier[statement.Name] = value
		}
	}
	for i := range all {
		all[i].Plain = !withheld[all[i].Name]
	}
}

// resolve returns a statement's value with its references filled in, and whether that is plain.
func resolve(s Statement, earlier map[string]string) (string, bool) {
	if s.Err != nil || !plain.IsName(s.Name) {
		return "", false
	}
	value := s.Value
	singleQuoted := strings.HasPrefix(value, "'")
	if singleQuoted || strings.HasPrefix(value, `"`) {
		value = value[1 : len(value)-1]
	}
	if !singleQuoted {
		value = os.Expand(value, func(reference string) string { return valueOf(reference, s, earlier) })
	}
	return value, plain.Is(s.Name, value)
}

// valueOf returns what to fill in for a reference in a statement. The reference is NAME, NAME-default or NAME:-default.
func valueOf(reference string, s Statement, earlier map[string]string) string {
	name, fallback, hasFallback := strings.Cut(reference, "-")
	name = strings.TrimSuffix(name, ":")
	if !plain.IsName(name) || !plain.Is(name, fallback) || !plain.Is(s.Name, fallback) {
		return notPlain
	}
	if value, known := earlier[name]; known {
		return value
	}
	switch {
	case hasFallback:
		return fallback
	case name == "HOME" || name == "PWD" || name == "PATH":
		return "/" + standIn
	case name == "USER" || strings.Contains(s.Value, "${"+name+"}"):
		return standIn
	}
	// Without braces, an unknown $NAME may be part of a password.
	return notPlain
}
