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

// The settings whose value git runs, as section.name. An alias is left out: whoever types one asks for what it runs.
var (
	hookCommands   = []string{"hook.command"}
	statusCommands = []string{"filter.clean", "filter.process", "core.fsmonitor"} // even `git status` runs these
	otherCommands  = append([]string{
		"filter.smudge", "diff.textconv", "diff.command", "diff.external", "merge.driver", "gpg.program", "gpg.defaultkeycommand",
		"core.editor", "sequence.editor", "core.pager", "pager.*", "interactive.difffilter", "trailer.cmd", "trailer.command",
		"core.sshcommand", "core.askpass", "core.gitproxy", "credential.helper",
	}, statusCommands...)
)

// scripts returns the files that those of the settings name which are among keys.
func (f Facts) scripts(home string, keys []string) (paths []string) {
	for _, setting := range f.Config {
		if path := f.script(home, keys, setting); path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// script returns the file that a setting runs, if any. A program that is named by its path need not exist.
func (f Facts) script(home string, keys []string, setting gitconfig.Setting) string {
	section, _, name := gitconfig.SplitKey(setting.Key)
	if !text.Matches(keys, section+"."+name) {
		return ""
	}
	command := strings.NewReplacer(`"`, "", "'", "", "$HOME/", "~/").Replace(strings.TrimPrefix(setting.Value, "!"))
	// The project's own path may hold spaces.
	command = strings.NewReplacer(f.Layout.Root+"/", "./", "$(git rev-parse --show-toplevel)/", "./").Replace(command)
	for i, word := range strings.Fields(command) {
		path := configPath(word, f.Layout.Root, home)
		if section != "hook" && (!hostfs.Within(path, f.Layout.Root) || !strings.ContainsAny(word, "./")) {
			continue // A word as bare as `clean` is a subcommand.
		}
		// Later words may be what it checks, so only the first file counts.
		if info, err := os.Stat(path); i == 0 && strings.Contains(word, "/") || i > 0 && err == nil && !info.IsDir() {
			return path
		}
	}
	return ""
}

// isInstalled reports a program that a package manager keeps in the project, with all that it loads.
func (f Facts) isInstalled(path string) bool {
	relative, inside := strings.CutPrefix(path, f.Layout.Root+"/")
	return inside && regexp.MustCompile(`(\A|/)(node_modules/|\.?venv/bin/|bin/python[\d.]*\z)`).MatchString(relative)
}

// ExposedStatusCommands names the settings by which the host's `git status` is known to load code that a box can write.
func (f Facts) ExposedStatusCommands(home string) (keys []string) {
	for _, setting := range f.Config {
		if section, _, name := gitconfig.SplitKey(setting.Key); slices.Contains(statusCommands, section+"."+name) && setting.Value == f.Config.Get(setting.Key) &&
			!gitconfig.IsLFSCommand(name, setting.Value) && !slices.Contains(keys, setting.Key) &&
			(f.isInstalled(f.script(home, statusCommands, setting)) || loadsFromItsFolder(setting.Value)) {
			keys = append(keys, setting.Key)
		}
	}
	return keys
}

func loadsFromItsFolder(command string) bool {
	return regexp.MustCompile(`(\A|[/"' ])(python[\d.]*["']? +-[mc]|(npx|npm|pnpm|yarn|bunx|make|prettier)["']? |(uv|poetry|pipenv|pdm|go|cargo) run |bundle exec )`).
		MatchString(command)
}
