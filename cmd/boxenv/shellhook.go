package main

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// shellSetup is how one shell gets direnv's hook.
type shellSetup struct {
	line  string
	files []string // the first is where the line belongs
}

func (h here) shellSetup() shellSetup {
	home := h.Project.Dirs.Home
	switch filepath.Base(h.Host.Env["SHELL"]) {
	case "zsh":
		return shellSetup{`eval "$(direnv hook zsh)"`, []string{filepath.Join(cmp.Or(h.Host.Env["ZDOTDIR"], home), ".zshrc"), "/etc/zshrc"}}
	case "fish":
		config := cmp.Or(h.Host.Env["XDG_CONFIG_HOME"], filepath.Join(home, ".config"))
		return shellSetup{"direnv hook fish | source", slices.Concat(
			[]string{filepath.Join(config, "fish/config.fish"), "/usr/share/fish/vendor_conf.d/direnv.fish"},
			h.Host.Tree.Glob(config, "fish/conf.d/*.fish"))}
	}
	return shellSetup{`eval "$(direnv hook bash)"`, []string{filepath.Join(home, ".bashrc"), filepath.Join(home, ".bash_profile"), "/etc/bashrc"}}
}

// direnvHooked reports whether direnv has loaded this shell, or a start-up file mentions it.
func (h here) direnvHooked() bool {
	mention := regexp.MustCompile(`(?m)^[^#\n]*direnv`)
	return h.Host.Env["DIRENV_DIR"] != "" || slices.ContainsFunc(h.shellSetup().files, func(path string) bool {
		data, _ := os.ReadFile(path)
		return mention.Match(data)
	})
}

func (h here) hookFix() string {
	setup := h.shellSetup()
	return "add `" + setup.line + "` at the end of " + setup.files[0] + ", and open a new shell"
}
