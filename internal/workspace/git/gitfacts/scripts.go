package gitfacts

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/workspace/git/gitconfig"
)

// These are the settings whose value git runs, as patterns for their gitconfig.Name. Aliases are left out, because
// whoever types one asks for what it runs.
var (
	hookCommands = []string{"hook.command"}
	// statusCommands are those that even `git status` runs.
	statusCommands = []string{"filter.clean", "filter.process", "core.fsmonitor"}
	// otherCommands are all but hookCommands.
	otherCommands = append([]string{
		"filter.smudge", "diff.textconv", "diff.command", "diff.external", "merge.driver",
		"gpg.program", "gpg.defaultkeycommand",
		"core.editor", "sequence.editor", "core.pager", "pager.*", "interactive.difffilter",
		"trailer.cmd", "trailer.command",
		"core.sshcommand", "core.askpass", "core.gitproxy", "credential.helper",
	}, statusCommands...)
)

// scripts returns the files that are run by those settings whose names match patterns.
func (f Facts) scripts(home string, patterns []string) []string {
	var paths []string
	for _, setting := range f.Config {
		if !text.Matches(patterns, gitconfig.Name(setting.Key)) {
			continue
		}
		if path := f.script(home, setting); path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// script returns the file that a setting's command runs, or "" if it names none. Only a hook's may lie outside the
// work tree.
func (f Facts) script(home string, setting gitconfig.Setting) string {
	section, _, _ := gitconfig.SplitKey(setting.Key)

	for i, word := range f.commandWords(setting.Value) {
		path := configPath(word, f.Layout.Root, home)
		// A word as bare as `clean` is a subcommand, even if the project has a file of that name.
		isProjectsFile := hostfs.Within(path, f.Layout.Root) && strings.ContainsAny(word, "./")
		if section != "hook" && !isProjectsFile {
			continue
		}

		// A program that is named by its path counts even if it does not exist, since a box could create it.
		if i == 0 && strings.Contains(word, "/") {
			return path
		}
		// The first file among the arguments is taken for an interpreter's script. Later ones are what it works on.
		if i > 0 && isFile(path) {
			return path
		}
	}
	return ""
}

// commandWords splits a command roughly as a shell would. It spells the home as ~, and the work tree as a dot, so that
// spaces in the work tree's own path split no word.
func (f Facts) commandWords(command string) []string {
	command = strings.TrimPrefix(command, "!")
	command = strings.NewReplacer(`"`, "", "'", "", "$HOME/", "~/").Replace(command)
	command = strings.NewReplacer(f.Layout.Root+"/", "./", "$(git rev-parse --show-toplevel)/", "./").Replace(command)
	return strings.Fields(command)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// isInstalled reports a program that a package manager keeps in the project, together with all that it loads.
func (f Facts) isInstalled(path string) bool {
	relative, isInside := strings.CutPrefix(path, f.Layout.Root+"/")
	if !isInside {
		return false
	}
	return regexp.MustCompile(`(\A|/)(node_modules/|\.?venv/bin/|bin/python[\d.]*\z)`).MatchString(relative)
}

// ExposedStatusCommands returns the keys of the settings by which the user's own `git status` is known to load code
// that a box can write, and that no control protects.
func (f Facts) ExposedStatusCommands(home string) []string {
	var keys []string
	for _, setting := range f.Config {
		if !slices.Contains(statusCommands, gitconfig.Name(setting.Key)) {
			continue
		}

		_, _, name := gitconfig.SplitKey(setting.Key)
		isOverridden := setting.Value != f.Config.Get(setting.Key)
		if isOverridden || gitconfig.IsLFSCommand(name, setting.Value) {
			continue
		}

		if f.isInstalled(f.script(home, setting)) || loadsFromWorkingFolder(setting.Value) {
			keys = appendOnce(keys, setting.Key)
		}
	}
	return keys
}

// loadsFromWorkingFolder reports a command that is known to load modules or rules from the folder that it runs in.
func loadsFromWorkingFolder(command string) bool {
	const (
		wordStart = `(\A|[/"' ])`
		python    = `python[\d.]*["']? +-[mc]`
		tools     = `(npx|npm|pnpm|yarn|bunx|make|prettier)["']? `
		runners   = `(uv|poetry|pipenv|pdm|go|cargo) run |bundle exec `
	)
	return regexp.MustCompile(wordStart + `(` + python + `|` + tools + `|` + runners + `)`).MatchString(command)
}
