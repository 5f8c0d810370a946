package wrappers

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"boxenv/internal/session"
)

// Shell is how the user's shell gets direnv's hook, without which no wrapper comes onto PATH.
type Shell struct {
	// StartupFile is the file in which the hook belongs.
	StartupFile string

	// otherFiles may have the hook too.
	otherFiles []string
	hookLine   string
	// isLoaded is set if direnv has loaded some .envrc into this shell.
	isLoaded bool
}

// UserShell goes by the variable SHELL. It takes a shell that it does not know for bash.
func UserShell(s *session.Session) Shell {
	env := s.Host.Env
	home := s.Project.Dirs.Home
	shell := Shell{isLoaded: env["DIRENV_DIR"] != ""}

	switch filepath.Base(env["SHELL"]) {
	case "zsh":
		shell.hookLine = `eval "$(direnv hook zsh)"`
		shell.StartupFile = filepath.Join(cmp.Or(env["ZDOTDIR"], home), ".zshrc")
		shell.otherFiles = []string{"/etc/zshrc"}
	case "fish":
		config := cmp.Or(env["XDG_CONFIG_HOME"], filepath.Join(home, ".config"))
		shell.hookLine = "direnv hook fish | source"
		shell.StartupFile = filepath.Join(config, "fish/config.fish")
		shell.otherFiles = s.Host.Tree.Glob(config, "fish/conf.d/*.fish")
		shell.otherFiles = append(shell.otherFiles, "/usr/share/fish/vendor_conf.d/direnv.fish")
	default:
		shell.hookLine = `eval "$(direnv hook bash)"`
		shell.StartupFile = filepath.Join(home, ".bashrc")
		shell.otherFiles = []string{filepath.Join(home, ".bash_profile"), "/etc/bashrc"}
	}
	return shell
}

// HasDirenvHook reports whether direnv has loaded this shell, or a start-up file mentions it.
func (sh Shell) HasDirenvHook() bool {
	return sh.isLoaded || mentionsDirenv(sh.StartupFile) || slices.ContainsFunc(sh.otherFiles, mentionsDirenv)
}

// mentionsDirenv reports whether a script can be read, and names direnv outside a comment.
func mentionsDirenv(path string) bool {
	script, err := os.ReadFile(path)
	return err == nil && regexp.MustCompile(`(?m)^[^#\n]*direnv`).Match(script)
}

// DirenvHookFix tells the user how to add direnv's hook.
func (sh Shell) DirenvHookFix() string {
	return "add `" + sh.hookLine + "` at the end of " + sh.StartupFile + ", and open a new shell"
}
