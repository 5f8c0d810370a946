package guard

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/pretty"

	"boxenv/internal/policy/sites"
)

const byteOrderMark = "\uFEFF"

// runsAnew reports whether a file that has changed from was to now would run something that it did not.
func runsAnew(reading sites.Reading, was, now Copy) bool {
	runs := whatRuns(reading, now)
	return runs != "" && runs != whatRuns(reading, was)
}

// whatRuns describes what a file at a site would run. It is empty if that is nothing, and is the same for two
// contents that differ only in ways that do not matter.
//
// Memory stores hashes of these descriptions, so their form must not change.
func whatRuns(reading sites.Reading, file Copy) string {
	if file.isAbsent() || reading.Never {
		return ""
	}
	if !file.isText() {
		return fmt.Sprint(file)
	}
	if slices.Contains(reading.Known, fmt.Sprintf("%x", sha256.Sum256(file.Data))) {
		return ""
	}
	if bytes.IndexByte(file.Data, 0) >= 0 {
		// The file may be in UTF-16, in which none of the reading's patterns would match.
		return fmt.Sprint(file)
	}
	if !mayRun(reading, file.Data) {
		return ""
	}

	if reading.Parts != "" {
		parts := regexp.MustCompile(reading.Parts).FindAll(file.Data, -1)
		return string(bytes.Join(parts, nil))
	}
	if reading.SelectsKeys() {
		values, isJSON := valuesThatMatter(reading, file.Data)
		if isJSON {
			return values
		}
		if reading.Only != nil {
			// The tools whose files have such a reading parse strictly, so they run nothing from broken JSON.
			return ""
		}
	}
	return fmt.Sprint(file.Mode&ownerExecutes, string(file.Data))
}

// mayRun applies a reading's conditions to the text of a file.
func mayRun(reading sites.Reading, text []byte) bool {
	if isFound(reading.Unless, text) {
		return false
	}
	if reading.When == "" && reading.FrontMatter == "" {
		return true
	}
	return isFound(reading.When, text) || isFound(reading.FrontMatter, frontMatter(text))
}

// isFound reports whether a regular expression is set and matches text. Sites.Check has made sure that it compiles.
func isFound(expression string, text []byte) bool {
	return expression != "" && regexp.MustCompile(expression).Match(text)
}

// frontMatter returns what lies between a first line of three dashes and the next such line, or the end.
func frontMatter(markdown []byte) []byte {
	markdown = bytes.TrimLeft(markdown, byteOrderMark+" \t\r\n")
	rest, ok := bytes.CutPrefix(markdown, []byte("---"))
	if !ok {
		return nil
	}

	// A parser may skip blank lines before it searches for the closing line, so dashes right here may not close it.
	rest = bytes.TrimSpace(rest)
	end := regexp.MustCompile(`\n---\r?\n`).FindIndex(rest)
	if end == nil {
		return rest
	}
	return rest[:end[0]]
}

// valuesThatMatter lists the values in a JSON object that can decide what runs. The object may have comments and
// trailing commas, as editors allow.
func valuesThatMatter(reading sites.Reading, data []byte) (listed string, isJSON bool) {
	strict := pretty.Spec(bytes.TrimPrefix(data, []byte(byteOrderMark)))
	values := map[string]string{}
	if !flatten(values, "", strict) {
		return "", false
	}

	maps.DeleteFunc(values, func(key, _ string) bool { return !reading.KeyMatters(key) })
	if len(values) == 0 {
		return "", true
	}
	return fmt.Sprintf("%q", values), true
}

// maxKeyDepth bounds the work on a deeply nested object. What lies deeper counts as one value.
const maxKeyDepth = 16

// flatten adds the members of a JSON object to values, under their dotted keys. It reports whether data is an object.
func flatten(values map[string]string, prefix string, data []byte) bool {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(data, &object); err != nil {
		return false
	}

	mayDescend := strings.Count(prefix, ".") <= maxKeyDepth
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if mayDescend && flatten(values, prefix+key+".", object[key]) {
			continue
		}
		// {"a.b": 1} and {"a": {"b": 2}} have the same dotted key, and neither may hide the other.
		values[prefix+key] += string(pretty.Ugly(object[key]))
	}
	return true
}
