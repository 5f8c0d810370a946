package registry

import (
	"strconv"
	"strings"
)

// lineFormat is a format with one setting on each line, and perhaps with [sections].
type lineFormat struct {
	// split returns an empty key for a line that is no setting.
	split func(line string) (key, value string)
	join  func(key, value string) string
	// continues reports that a value goes on over the lines that are indented further than its key.
	continues bool
}

// rewrite names a setting in a section as section.key. It drops a section in which nothing stays.
func (f lineFormat) rewrite(content string, edit editor) (string, error) {
	var out strings.Builder
	var keyPrefix, unwrittenHeader string

	for _, line := range f.logicalLines(content) {
		if section, isHeader := sectionOf(line); isHeader {
			keyPrefix = section + "."
			unwrittenHeader = "[" + section + "]\n"
			continue
		}

		key, value := f.split(line)
		if key == "" || isEndOfBase64(key, value) {
			edit("", line)
			continue
		}

		if edited, keep := edit(keyPrefix+key, value); keep {
			out.WriteString(unwrittenHeader + f.join(key, edited) + "\n")
			unwrittenHeader = ""
		}
	}

	return out.String(), nil
}

func sectionOf(line string) (section string, isHeader bool) {
	rest, opens := strings.CutPrefix(line, "[")
	section, _, closes := strings.Cut(rest, "]")

	return section, opens && closes
}

// isEndOfBase64 reports the last line of a value that an editor has wrapped, whose padding makes it read like a setting
// with no value.
func isEndOfBase64(key, value string) bool {
	onlyPadding := strings.Trim(value, "=") == ""
	isSettingName := isMadeOfNames(key) || key == asVariable(key)

	return onlyPadding && !isSettingName
}

// logicalLines returns the lines without comments and outer spaces, and with each continuation joined to its setting.
func (f lineFormat) logicalLines(content string) []string {
	const noSetting = -1

	var lines []string
	settingIndent := noSetting

	for raw := range strings.Lines(content) {
		line := strings.TrimSpace(raw)
		if line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}

		indent := strings.Index(raw, line)
		if f.continues && settingIndent != noSetting && indent > settingIndent {
			lines[len(lines)-1] += " " + line
			continue
		}

		lines = append(lines, line)
		settingIndent = indent
		if line[0] == '[' {
			settingIndent = noSetting
		}
	}

	return lines
}

// splitAtAny splits a line at the first of the delimiters.
func splitAtAny(line, delimiters string) (key, value string) {
	at := strings.IndexAny(line, delimiters)
	if at < 0 {
		return "", ""
	}

	return strings.TrimSpace(line[:at]), strings.TrimSpace(line[at+1:])
}

func splitGoEnv(line string) (key, value string) { return splitAtAny(line, "=") }

func joinGoEnv(key, value string) string { return key + "=" + value }

func splitINI(line string) (key, value string) { return splitAtAny(line, "=:") }

func joinINI(key, value string) string { return key + " = " + value }

func splitNpmrc(line string) (key, value string) {
	key, value = splitAtAny(line, "=")

	if !isQuoted(value) {
		value = withoutNpmrcComment(value)
	}

	return unquote(key), unquote(value)
}

// withoutNpmrcComment cuts a value at the first ; or # that has no backslash before it, and drops those backslashes.
func withoutNpmrcComment(value string) string {
	var out strings.Builder

	for i := 0; i < len(value); i++ {
		if value[i] == ';' || value[i] == '#' {
			break
		}

		isEscape := value[i] == '\\' && i+1 < len(value) && strings.IndexByte(`\;#`, value[i+1]) >= 0
		if isEscape {
			i++
		}
		out.WriteByte(value[i])
	}

	return strings.TrimSpace(out.String())
}

func joinNpmrc(key, value string) string {
	if strings.ContainsAny(value, ";#\"'\\\n") {
		value = strconv.Quote(value)
	}

	return key + "=" + value
}

func splitYarnrc(line string) (key, value string) {
	words := quotedWords(line)
	if len(words) != 2 {
		return "", ""
	}

	return strings.TrimSuffix(words[0], ":"), words[1]
}

// joinYarnrc quotes all but numbers and booleans, which Yarn would then take for strings.
func joinYarnrc(key, value string) string {
	_, err := strconv.Atoi(value)
	isNumber := err == nil

	if !isNumber && value != "true" && value != "false" {
		value = strconv.Quote(value)
	}

	return strconv.Quote(key) + " " + value
}

func isQuoted(text string) bool {
	if len(text) < 2 || text[0] != text[len(text)-1] {
		return false
	}

	return text[0] == '"' || text[0] == '\''
}

// unquote takes off the quotes around a text, if it has any. In double quotes it undoes the escapes, if all are valid.
func unquote(text string) string {
	if !isQuoted(text) {
		return text
	}
	if value, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		return value
	}

	return text[1 : len(text)-1]
}

// quotedWords splits a line at the spaces outside double quotes, up to a comment.
func quotedWords(line string) []string {
	var words []string

	for {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			return words
		}

		written, err := strconv.QuotedPrefix(line)
		if err == nil && line[0] == '"' {
			words = append(words, unquote(written))
		} else {
			written = strings.Fields(line)[0]
			words = append(words, written)
		}
		line = line[len(written):]
	}
}
