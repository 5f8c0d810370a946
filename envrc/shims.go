package envrc

import (
	"embed"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"boxenv/internal/base/envrcfile"

	"al.essio.dev/pkg/shellescape"
)

// direnv fails open, so shims are a second layer: wrappers that are first on PATH
// in every folder, and that ask boxenv whether the folder is enrolled.

//go:embed hook.sh hook.fish
var hooks embed.FS

// Shims returns the folder of the shims.
func (i Install) Shims() string { return i.Wrappers("shims") }

// WriteShims adds a shim for each of agents, and returns the names of all that there are.
func (i Install) WriteShims(agents []string) ([]string, error) {
	entries, _ := os.ReadDir(i.Shims())
	agents = slices.Clone(agents)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			agents = append(agents, entry.Name())
		}
	}
	slices.Sort(agents)
	agents = slices.Compact(agents)
	if err := checkOnPath(i.Shims()); err != nil {
		return agents, err
	}
	var errs []error
	for _, agent := range agents {
		errs = append(errs, i.writeWrapper(i.Shims(), "wrap", agent))
	}
	return agents, errors.Join(errs...)
}

// Hook returns the code that keeps the shims first in a shell: bash, zsh or fish.
func (i Install) Hook(shell string, agents []string) string {
	file, quote := "hook.sh", shellescape.Quote
	if shell == "fish" {
		file, quote = "hook.fish", func(s string) string { return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(s) + "'" }
	}
	script, _ := hooks.ReadFile(file)
	// Another name still has its shim, but cannot be a function's.
	plain := regexp.MustCompile(`^[A-Za-z][\w-]*$`)
	agents = slices.DeleteFunc(slices.Clone(agents), func(name string) bool { return !plain.MatchString(name) })
	return strings.NewReplacer("@SHIMS@", quote(i.Shims()), "@BOXENV@", quote(i.Boxenv), "@AGENTS@", strings.Join(agents, " ")).Replace(string(script))
}

// HasBlock reports whether the .envrc in dir has boxenv's block.
func HasBlock(dir string) bool {
	return envrcfile.HasBlock(dir)
}

// Bypass is an alias or function that runs an agent by its path.
type Bypass struct{ Name, Agent string }

// Bypasses searches a shell's definitions. A path under own is a wrapper's.
func Bypasses(definitions string, agents []string, own string) []Bypass {
	var found []Bypass
	// As bash, zsh and fish print one. Any other line is from the agent's own function.
	alias := regexp.MustCompile(`^(?:alias ([^\s=]+)[= ]|([^\s=]+)=)(.*)`)
	for _, agent := range agents {
		// The path has to be where a command is: `cd ~/src/claude` runs no agent.
		call := regexp.MustCompile(`(?:^|[;&|]|\b(?:command|exec|env|node))[\s'"]*(?:\w+=\S*\s+)*[^\s'"=;&|]*/` + regexp.QuoteMeta(agent) + `(?:$|[\s'";])`)
		for line := range strings.Lines(definitions) {
			name := agent // The line itself is never shown, since it may hold a secret.
			if parts := alias.FindStringSubmatch(line); parts != nil {
				name, line = parts[1]+parts[2], parts[3]
			}
			if call.MatchString(line) && !strings.Contains(line, own) {
				found = append(found, Bypass{name, agent})
			}
		}
	}
	return found
}
