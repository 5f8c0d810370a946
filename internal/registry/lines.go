package registry

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// editor gets each setting, and returns the value that it is to have, if it is to stay.
// A line that is no setting comes with an empty key.
type editor func(key, value string) (string, bool)

// A format writes a file again from its edited settings alone, so no comment survives: old tokens lie in those.
// Its errors quote nothing of the file.
type format func(content string, edit editor) (string, error)

var formats = map[string]format{
	"npmrc": lines{splitNpmrc, joinNpmrc, false}.rewrite, "yarnrc": lines{splitYarnrc, joinYarnrc, false}.rewrite,
	"goenv": lines{splitAt("="), joinWith("="), false}.rewrite, "ini": lines{splitAt("=:"), joinWith(" = "), true}.rewrite,
	"netrc": rewriteNetrc, "toml": rewriteTOML, "yaml": rewriteYAML, "xml": rewriteXML,
}

// lines is a format with one setting on a line.
type lines struct {
	split     func(line string) (key, value string)
	join      func(key, value string) string
	continues bool // on the lines that are indented further
}

func (l lines) rewrite(content string, edit editor) (string, error) {
	var out strings.Builder
	section, header := "", ""
	for _, line := range l.logical(content) {
		if name, ok := strings.CutPrefix(line, "["); ok && strings.Contains(name, "]") {
			name, _, _ = strings.Cut(name, "]")
			section, header = name+".", "["+name+"]\n"
			continue
		}
		key, value := l.split(line)
		// The end of a wrapped value in base64 looks like a setting that is empty.
		if key == "" || strings.Trim(value, "=") == "" && !readable(key) && key != fold(key) {
			edit("", line)
		} else if value, keep := edit(section+key, value); keep {
			out.WriteString(header + l.join(key, value) + "\n")
			header = ""
		}
	}
	return out.String(), nil
}

func (l lines) logical(content string) (all []string) {
	depth := -1 // of the setting that a line could continue
	for raw := range strings.Lines(content) {
		line := strings.TrimSpace(raw)
		switch indent := strings.Index(raw, line); {
		case line == "", line[0] == '#', line[0] == ';':
		case l.continues && depth >= 0 && indent > depth:
			all[len(all)-1] += " " + line
		case line[0] == '[':
			all, depth = append(all, line), -1
		default:
			all, depth = append(all, line), indent
		}
	}
	return all
}

func splitAt(delimiters string) func(string) (string, string) {
	return func(line string) (key, value string) {
		if at := strings.IndexAny(line, delimiters); at >= 0 {
			return strings.TrimSpace(line[:at]), strings.TrimSpace(line[at+1:])
		}
		return "", ""
	}
}

func joinWith(delimiter string) func(string, string) string {
	return func(key, value string) string { return key + delimiter + value }
}

func splitNpmrc(line string) (key, value string) {
	key, value = splitAt("=")(line)
	if key = unquote(key); unquote(value) != value {
		return key, unquote(value)
	}
	// Outside quotes, these start a comment unless they are escaped.
	var out strings.Builder
	for i := 0; i < len(value) && value[i] != ';' && value[i] != '#'; i++ {
		if value[i] == '\\' && i+1 < len(value) && strings.IndexByte(`\;#`, value[i+1]) >= 0 {
			i++
		}
		out.WriteByte(value[i])
	}
	return key, unquote(strings.TrimSpace(out.String()))
}

func joinNpmrc(key, value string) string {
	if strings.ContainsAny(value, ";#\"'\\\n") {
		value = strconv.Quote(value)
	}
	return key + "=" + value
}

func splitYarnrc(line string) (key, value string) {
	if all := words(line); len(all) == 2 {
		return strings.TrimSuffix(all[0], ":"), all[1]
	}
	return "", ""
}

func joinYarnrc(key, value string) string {
	if _, err := strconv.Atoi(value); err != nil && value != "true" && value != "false" {
		value = strconv.Quote(value)
	}
	return strconv.Quote(key) + " " + value
}

func unquote(text string) string {
	if len(text) < 2 || text[0] != text[len(text)-1] || text[0] != '"' && text[0] != '\'' {
		return text
	}
	if value, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		return value
	}
	return text[1 : len(text)-1]
}

// words splits a line at spaces outside double quotes, up to a comment.
func words(line string) (all []string) {
	for line = strings.TrimSpace(line); line != "" && line[0] != '#'; line = strings.TrimSpace(line) {
		word, err := strconv.QuotedPrefix(line)
		if err != nil || line[0] != '"' {
			word = strings.Fields(line)[0]
			all = append(all, word)
		} else {
			all = append(all, unquote(word))
		}
		line = line[len(word):]
	}
	return all
}

// rewriteNetrc keeps the machines that keep their passwords. Their keys are //HOST/:login and //HOST/:password.
func rewriteNetrc(content string, edit editor) (string, error) {
	var all []string
	inMacro := false
	for line := range strings.Lines(content) {
		more := words(line)
		if inMacro {
			inMacro = strings.TrimSpace(line) != ""
		} else if at := slices.Index(more, "macdef"); at >= 0 {
			all, inMacro = append(all, more[:at]...), true
		} else {
			all = append(all, more...)
		}
	}
	var machines []map[string]string
	for i := 0; i < len(all); i++ {
		if all[i] == "machine" || all[i] == "default" {
			machines = append(machines, map[string]string{})
		}
		if all[i] != "default" {
			if len(machines) == 0 || i+1 == len(all) {
				return "", errors.New("it is not a valid netrc file")
			}
			machines[len(machines)-1][all[i]] = all[i+1]
			i++
		}
	}
	var out strings.Builder
	for _, m := range machines {
		if m["machine"] == "" || m["password"] == "" {
			continue
		}
		password, hasPassword := edit("//"+m["machine"]+"/:password", m["password"])
		login, hasLogin := edit("//"+m["machine"]+"/:login", cmp.Or(m["login"], m["user"]))
		if login != "" {
			login = " login " + login
		}
		if hasPassword && hasLogin {
			out.WriteString("machine " + m["machine"] + login + " password " + password + "\n")
		}
	}
	return out.String(), nil
}
