package gitconfig

import (
	"regexp"
	"slices"
	"strings"
)

// section is a header and the lines up to the next one.
type section struct {
	name  string // as keys start, such as "remote.origin"; empty before the first header
	lines []string
}

// Replace returns the text of a config file with keys as c has them. A setting keeps its place, and a new one joins
// its section. It reads a line at a time, and so keeps comments but can be misled: whoever relies on the result has
// git parse it.
func (c Config) Replace(text []byte, keys []string) []byte {
	if len(keys) == 0 {
		return text
	}
	missing := c.Only(keys)
	var sections []section
	for _, s := range splitSections(string(text)) {
		var kept []string
		for _, line := range s.lines {
			key := s.keyOf(line)
			if !slices.Contains(keys, key) {
				kept = append(kept, line)
				continue
			}
			for _, setting := range missing.Only([]string{key}) {
				kept = append(kept, setting.line())
			}
			missing = missing.Without([]string{key})
		}
		isEmptied := len(s.lines) > 1 && len(kept) == 1 && strings.HasSuffix(kept[0], "]\n")
		if !isEmptied {
			sections = append(sections, section{s.name, kept})
		}
	}
	for _, setting := range missing {
		name := setting.Key[:max(0, strings.LastIndexByte(setting.Key, '.'))]
		at := len(sections) - 1
		for at >= 0 && sections[at].name != name {
			at--
		}
		if at < 0 {
			at = len(sections)
			sections = append(sections, section{name, []string{setting.header()}})
		}
		sections[at].lines = append(sections[at].lines, setting.line())
	}
	out := []byte{}
	for _, s := range sections {
		out = append(out, strings.Join(s.lines, "")...)
	}
	return out
}

func splitSections(text string) []section {
	header := regexp.MustCompile(`^\s*\[([\w.-]+)(?:\s+"((?:[^"\\]|\\.)*)")?\]`)
	unquote := strings.NewReplacer(`\\`, `\`, `\"`, `"`)
	sections := []section{{}}
	for line := range strings.Lines(text) {
		if found := header.FindStringSubmatch(line); found != nil {
			name := strings.ToLower(found[1])
			if found[2] != "" {
				name += "." + unquote.Replace(found[2])
			}
			sections = append(sections, section{name: name})
		}
		last := &sections[len(sections)-1]
		last.lines = append(last.lines, strings.TrimSuffix(line, "\n")+"\n")
	}
	return sections
}

// keyOf returns the key that a line of the section sets. For a header or a comment it is no key at all.
func (s section) keyOf(line string) string {
	line = strings.TrimLeft(line, " \t")
	return s.name + "." + strings.ToLower(line[:strings.IndexAny(line, " \t=\r\n")])
}
