package boundary

import (
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
)

// This file decides which of the user's variables a program on the host gets. A variable of any name is left out if
// it contains an absolute path that leads where a box can write. A relative path cannot be told from other text, so for
// those the names below say where to expect one.

// searchPaths are lists of folders, such as PYTHONPATH and PERL5LIB. An empty entry stands for the working folder.
var searchPaths = []string{"*PATH", "*LIB", "*DIRS"}

// loaders name a file or a folder that a program reads as it starts, or contain options that can name one.
var loaders = []string{
	"LD_*", "ENV", "BASH_ENV", "BASH_FUNC_*", "ZDOTDIR", "PERL5DB", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM",
	"*OPT", "*OPTS", "*OPTIONS", "*HOME", "*DIR", "*_ROOT", "*_FILE", "*GEMFILE", "*PREFIX", "*USERBASE",
	"*STARTUP", "*RC", "*CONF", "*CONFIG", "*MODULES", "*ENGINES", "*CACHE", "*CAINFO", "*CERT", "*CERTS", "*BUNDLE",
	"RUBYGEMS_GEMDEPS",
}

// commands are the variables whose value is a command for a shell, or git's settings, among which may be one.
var commands = []string{
	"*_COMMAND", "*ASKPASS", "*EDITOR", "*PAGER", "VISUAL", "BROWSER", "SHELL", "GIT_SSH", "GIT_EXTERNAL_DIFF",
	"GIT_CONFIG_PARAMETERS", "GIT_CONFIG_VALUE_*",
}

// Anywhere stands for a working folder that is not known, and so may be one that a box can write.
const Anywhere = ""

// Environment returns those of the user's variables that a program which works in dir may have.
func (b Boundary) Environment(dir string) map[string]string {
	kept := map[string]string{}
	for name, value := range b.Env {
		if safe, ok := b.variable(name, value, dir); ok {
			kept[name] = safe
		}
	}
	b.voidGitSettings(kept)
	// With no PATH at all, some shells search the working folder.
	if kept["PATH"] == "" {
		kept["PATH"] = "/usr/bin:/bin"
	}
	return kept
}

// voidGitSettings repairs the settings that git reads from GIT_CONFIG_KEY_n and GIT_CONFIG_VALUE_n. If half of one
// is left out, it puts a setting that means nothing in its place. Git does not start with a half missing, and an empty
// value has a meaning: as an insteadOf, it matches every URL.
func (b Boundary) voidGitSettings(kept map[string]string) {
	for key := range b.Env {
		number, isKey := strings.CutPrefix(key, "GIT_CONFIG_KEY_")
		if !isKey {
			continue
		}
		value := "GIT_CONFIG_VALUE_" + number
		if kept[key] != b.Env[key] || kept[value] != b.Env[value] {
			kept[key] = "boxenv.omitted"
			kept[value] = ""
		}
	}
}

// Passes reports whether a program such as git gets the variable as the user has it.
func (b Boundary) Passes(name string) bool {
	safe, ok := b.variable(name, b.Env[name], Anywhere)
	return ok && safe == b.Env[name]
}

// variable returns what a program that works in dir may have of a variable.
func (b Boundary) variable(name, value, dir string) (safe string, ok bool) {
	switch {
	case value == "":
		// An empty value names nothing.
	case text.Matches(searchPaths, name):
		entries := strings.Split(value, ":")
		entries = slices.DeleteFunc(entries, func(entry string) bool { return b.leadsInFrom(dir, entry) })
		if len(entries) == 0 {
			return "", false
		}
		value = strings.Join(entries, ":")
	case text.Matches(loaders, name):
		if b.loadsFromBox(value, dir) {
			return "", false
		}
	case text.Matches(commands, name):
		if b.named(value, dir) != "" {
			return "", false
		}
	}
	if b.absolutePathIn(value) != "" {
		return "", false
	}
	return value, true
}

// loadsFromBox takes each word of a loader's value for a path.
func (b Boundary) loadsFromBox(value, dir string) bool {
	if slices.Contains([]string{"0", "1", "true", "false"}, value) {
		return false // It is a switch with such a name, as AWS_SDK_LOAD_CONFIG is.
	}
	if filepath.IsAbs(value) && b.Tree.Exists(value) {
		return b.LeadsIn(value) // It is one path, even if it contains a space.
	}
	return slices.ContainsFunc(pieces(value), func(piece string) bool { return b.leadsInFrom(dir, piece) })
}

// leadsInFrom is LeadsIn for a path that may be relative to dir.
func (b Boundary) leadsInFrom(dir, path string) bool {
	if filepath.IsAbs(path) {
		return b.LeadsIn(path)
	}
	return dir == Anywhere || b.LeadsIn(dir+"/"+path)
}

// separators are the characters that may stand between the paths in a list, an option or a command.
const separators = ":;,= \t\n\"'"

func isSeparator(r rune) bool { return strings.ContainsRune(separators, r) }

func pieces(value string) []string { return strings.FieldsFunc(value, isSeparator) }

// absolutePathIn returns an absolute path in a text that leads where a box can write, or "". The path may follow the
// name of an option, as in -I/path, and may start at the home as a shell would spell it.
func (b Boundary) absolutePathIn(value string) string {
	if !strings.Contains(value, "/") {
		return ""
	}
	home := b.Home + "/"
	value = strings.NewReplacer("~/", home, "$HOME/", home, "${HOME}/", home).Replace(value)
	for {
		start := strings.IndexByte(value, '/')
		if start < 0 {
			return ""
		}
		value = value[start:]
		if path := b.pathAtStart(value); path != "" {
			return path
		}
		end := strings.IndexFunc(value, isSeparator)
		if end < 0 {
			return ""
		}
		value = value[end:]
	}
}

// pathAtStart returns the path with which a text starts, if that leads where a box can write. A separator may be part
// of a name, so the path is tried with each of its possible ends, for as long as its folder exists.
func (b Boundary) pathAtStart(value string) string {
	for end, r := range value + " " {
		if !isSeparator(r) {
			continue
		}
		path := value[:end]
		attempt := b.Tree.ResolvePartly(path)
		if attempt.Touches(b.Writable) {
			return path
		}
		if len(filepath.Base(path)) > maxName || !folderExists(b.Tree, path) {
			break
		}
	}
	return ""
}

// maxName is the length of the longest file name.
const maxName = 255

func folderExists(tree hostfs.Tree, path string) bool {
	_, err := tree.Resolve(filepath.Dir(path))
	return err == nil
}
