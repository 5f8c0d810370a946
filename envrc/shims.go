package envrc

import (
	_ "embed"
	"errors"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// direnv fails open, so shims are a second layer: wrappers that are first on PATH
// in every folder, and that ask boxenv whether the folder is enrolled.

//go:embed hook.sh
var bourneHook string

//go:embed hook.fish
var fishHook string

// Shims returns the folder of the shims.
func (i Install) Shims() string { return i.Wrappers("shims") }

// WriteShims adds a shim for each of agents, and returns the names of all that there are.
func (i Install) WriteShims(agents []string) ([]string, error) {
	all := slices.Concat(agents, wrappersIn(i.Shims()))
	slices.Sort(all)
	all = slices.Compact(all)
	if err := checkFitsPath(i.Shims()); err != nil {
		return all, err
	}
	failures := i.writeEach(i.Shims(), "wrap", all)
	return all, errors.Join(failures...)
}

// Hook returns the code that keeps the shims first in a shell: bash, zsh or fish.
func (i Install) Hook(shell string, agents []string) string {
	script := bourneHook
	quote := shellescape.Quote
	if shell == "fish" {
		script = fishHook
		quote = quoteForFish
	}

	// The hook defines a function for each agent. An agent whose name cannot be a function's still has its shim.
	functionName := regexp.MustCompile(`^[A-Za-z][\w-]*$`)
	var functions []string
	for _, agent := range agents {
		if functionName.MatchString(agent) {
			functions = append(functions, agent)
		}
	}
	fill := strings.NewReplacer(
		"@SHIMS@", quote(i.Shims()),
		"@BOXENV@", quote(i.Boxenv),
		"@AGENTS@", strings.Join(functions, " "),
	)
	return fill.Replace(script)
}

// quoteForFish quotes a word for fish, in which a backslash is an escape even between single quotes.
func quoteForFish(word string) string {
	escape := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	return "'" + escape.Replace(word) + "'"
}

// Bypass is an alias or function that runs an agent by its path, and so past the wrappers.
type Bypass struct {
	// Name is the name of the alias or function. Its text is never shown, since that may contain a secret.
	Name  string
	Agent string
}

const (
	// aliasLine matches an alias as bash, zsh or fish prints it. Its groups are the name in either form, and the text.
	aliasLine = `^(?:alias ([^\s=]+)[= ]|([^\s=]+)=)(.*)`

	// commandStart matches what comes before a command, with any assignments. `cd ~/src/claude` runs no agent.
	commandStart = `(?:^|[;&|]|\b(?:command|exec|env|node))[\s'"]*(?:\w+=\S*\s+)*`
	// folderPart matches a path up to its last slash.
	folderPart = `[^\s'"=;&|]*/`
	wordEnd    = `(?:$|[\s'";])`
)

// Bypasses searches what a shell has printed of its aliases, and of the functions that are named after agents.
// A path under the folder own is a wrapper's, and no bypass.
func Bypasses(definitions string, agents []string, own string) []Bypass {
	var found []Bypass
	alias := regexp.MustCompile(aliasLine)
	for _, agent := range agents {
		callByPath := regexp.MustCompile(commandStart + folderPart + regexp.QuoteMeta(agent) + wordEnd)
		for line := range strings.Lines(definitions) {
			// A line that is no alias belongs to the agent's own function.
			name := agent
			if parts := alias.FindStringSubmatch(line); parts != nil {
				name = parts[1] + parts[2]
				line = parts[3]
			}
			if callByPath.MatchString(line) && !strings.Contains(line, own) {
				found = append(found, Bypass{Name: name, Agent: agent})
			}
		}
	}
	return found
}
