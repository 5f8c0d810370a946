package gitconfig

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// This file writes the text of config files. go-git's encoder would lose the user's comments and layout, and
// `git config` would need each value on its command line, where other users could read a token.

var quoting = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Encode returns c as a config file.
func (c Config) Encode() []byte {
	var out bytes.Buffer
	for _, setting := range c {
		out.WriteString(setting.header())
		out.WriteString(setting.line())
	}
	return out.Bytes()
}

// header returns the line that starts the setting's section in a config file.
func (s Setting) header() string {
	section, subsection, _ := SplitKey(s.Key)
	if subsection == "" {
		return "[" + section + "]\n"
	}
	return "[" + section + ` "` + quoting.Replace(subsection) + "\"]\n"
}

// line returns the setting's own line in a config file.
func (s Setting) line() string {
	_, _, name := SplitKey(s.Key)
	if s.Bare {
		return "\t" + name + "\n"
	}
	return "\t" + name + ` = "` + quoting.Replace(s.Value) + "\"\n"
}

// block is a section's header in a config file, and the lines up to the next header.
type block struct {
	// prefix is what the block's keys start with, such as "remote.origin". It is empty before the first header.
	prefix string
	lines  []string
}

// Replace returns the text of a config file in which each of keys has the values that c has, and all else is as the
// user wrote it. A setting keeps its place, and a new one joins its section.
//
// It reads a line at a time, so unusual syntax can mislead it. Whoever relies on the result has git parse it.
func (c Config) Replace(text []byte, keys []string) []byte {
	if len(keys) == 0 {
		return text
	}

	unplaced := c.Only(keys)
	var blocks []block
	for _, old := range splitBlocks(string(text)) {
		edited := block{prefix: old.prefix}
		for _, line := range old.lines {
			key := old.keyOf(line)
			if !slices.Contains(keys, key) {
				edited.lines = append(edited.lines, line)
				continue
			}
			// All of the key's new values take the place of its first line.
			for _, setting := range unplaced.Only([]string{key}) {
				edited.lines = append(edited.lines, setting.line())
			}
			unplaced = unplaced.Without([]string{key})
		}

		isEmptied := len(old.lines) > 1 && edited.hasOnlyHeader()
		if !isEmptied {
			blocks = append(blocks, edited)
		}
	}
	for _, setting := range unplaced {
		blocks = addSetting(blocks, setting)
	}

	out := []byte{}
	for _, b := range blocks {
		out = append(out, strings.Join(b.lines, "")...)
	}
	return out
}

// splitBlocks splits a config file at its headers. Each line that it returns ends in a newline.
func splitBlocks(text string) []block {
	header := regexp.MustCompile(`^\s*\[([\w.-]+)(?:\s+"((?:[^"\\]|\\.)*)")?\]`)
	unquoting := strings.NewReplacer(`\\`, `\`, `\"`, `"`)

	blocks := []block{{}}
	for line := range strings.Lines(text) {
		if match := header.FindStringSubmatch(line); match != nil {
			prefix := strings.ToLower(match[1])
			if subsection := match[2]; subsection != "" {
				prefix += "." + unquoting.Replace(subsection)
			}
			blocks = append(blocks, block{prefix: prefix})
		}

		last := &blocks[len(blocks)-1]
		last.lines = append(last.lines, strings.TrimSuffix(line, "\n")+"\n")
	}
	return blocks
}

// keyOf returns the key that a line of the block sets. For a header or a comment the result is no valid key.
func (b block) keyOf(line string) string {
	line = strings.TrimLeft(line, " \t")
	name := line[:strings.IndexAny(line, " \t=\r\n")]
	return b.prefix + "." + strings.ToLower(name)
}

func (b block) hasOnlyHeader() bool {
	return len(b.lines) == 1 && strings.HasSuffix(b.lines[0], "]\n")
}

// addSetting appends a setting to the last block of its section, or else in a new block.
func addSetting(blocks []block, setting Setting) []block {
	prefixEnd := max(0, strings.LastIndexByte(setting.Key, '.'))
	prefix := setting.Key[:prefixEnd]

	for i := range slices.Backward(blocks) {
		if blocks[i].prefix == prefix {
			blocks[i].lines = append(blocks[i].lines, setting.line())
			return blocks
		}
	}
	return append(blocks, block{prefix: prefix, lines: []string{setting.header(), setting.line()}})
}
