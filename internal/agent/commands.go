package agent

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"boxenv/internal/base/text"
	"boxenv/internal/policy"
)

// This file finds the programs and the files in the command of a hook or a server, without running any of it.

var (
	// interpreters take a script as their first argument.
	interpreters = []string{"sh", "bash", "dash", "zsh", "fish", "python*", "node", "ruby", "perl", "php"}
	// shells take a command line after one of commandFlags.
	shells       = []string{"sh", "?sh", "??sh"}
	commandFlags = []string{"-c", "-?c"}
	// folderWords are followed by the folder in which a command runs.
	folderWords = []string{"cd", "--directory", "--project", "--prefix", "--cwd"}
)

// command follows the settings of a hook or a server: a command line, a list of words, or a table with either.
func (f follower) command(value any) {
	table, isTable := value.(policy.Table)
	if !isTable {
		table = policy.Table{"command": value}
	}

	// Copilot's hooks can have a command for each system.
	command := table["command"]
	if forLinux, ok := table["bash"]; ok {
		command = forLinux
	}

	// Where no shell reads the command, the agent fills in the variables itself.
	withoutShell := f.isServer || table["args"] != nil
	words := slices.Concat(texts(command), texts(table["args"]))
	if withoutShell {
		for i, word := range words {
			words[i] = f.substitute(word)
		}
	}

	dir := f.Host.Dir
	if cwd, ok := table["cwd"].(string); ok {
		dir = f.locate(dir, f.substitute(cwd))
		// The user is told only of the env file beside the program, not of that in its working folder.
		inFolder := f
		inFolder.isServer = false
		inFolder.workingFolder(dir)
	}

	if line, isLine := command.(string); isLine && !withoutShell {
		f.commandLine(line, dir)
	} else {
		f.simpleCommand(words, dir)
	}

	for _, word := range slices.Concat(texts(table["env"]), texts(table["headers"]), texts(table["url"])) {
		word = f.substitute(word)
		if strings.HasPrefix(word, "/") {
			f.leaveOut(f.locate(dir, word), onlyPrograms)
		}
	}
}

// commandLine follows each command in a line for the shell, and each file that the line reads with <.
func (f follower) commandLine(line, dir string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		f.simpleCommand(strings.Fields(line), dir)
		return
	}

	words := newWordExpander(f)
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Redirect:
			if node.Op == syntax.RdrIn {
				f.argument(f.locate(dir, words.expand(node.Word)))
			}
		case *syntax.CallExpr:
			words.assign(node.Assigns)
			dir = f.simpleCommand(words.expandAll(node.Args), dir)
		}
	}
}

// wordExpander expands the words of one command line with the variables that it will have in the box.
type wordExpander struct {
	config *expand.Config
	// assigned has the variables that the line itself has set so far.
	assigned map[string]string
}

func newWordExpander(f follower) wordExpander {
	// The expander asks for IFS by itself, and a shell does not take that from its environment.
	assigned := map[string]string{"IFS": ""}
	lookUp := func(name string) string {
		if value, ok := assigned[name]; ok {
			return value
		}
		return f.variable(name)
	}
	return wordExpander{config: &expand.Config{Env: expand.FuncEnviron(lookUp)}, assigned: assigned}
}

// expand returns a word's value. That is empty if only a run could tell it, as for a command substitution.
func (w wordExpander) expand(word *syntax.Word) string {
	value, _ := expand.Literal(w.config, word)
	return value
}

func (w wordExpander) expandAll(words []*syntax.Word) []string {
	var values []string
	for _, word := range words {
		values = append(values, w.expand(word))
	}
	return values
}

func (w wordExpander) assign(assignments []*syntax.Assign) {
	for _, one := range assignments {
		if one.Name != nil && one.Value != nil {
			w.assigned[one.Name.Value] = w.expand(one.Value)
		}
	}
}

// simpleCommand follows a program and its arguments. It returns the folder in which the line's next command runs.
func (f follower) simpleCommand(words []string, dir string) (next string) {
	next = dir
	if len(words) > 0 {
		f.sayMissingShare(filepath.Base(words[0]))
	}

	for i := range words {
		before, word := wordAt(words, i)
		if word == "" {
			continue
		}

		path := f.locate(dir, word)
		switch {
		case slices.Contains(folderWords, before):
			f.workingFolder(path)
			dir = path
			if before == "cd" {
				next = path
			}
		case i > 1 && text.Matches(shells, filepath.Base(words[i-2])) && text.Matches(commandFlags, before):
			f.commandLine(word, dir)
		case i == 0 && !strings.Contains(word, "/") && word != ".":
			f.programOnPath(word, dir)
		case i == 0, text.Matches(interpreters, before) && !strings.HasPrefix(word, "-"):
			f.program(path)
		case before == "source", before == ".":
			f.leaveOut(path, "a file that a command loads often holds secrets")
		default:
			f.argument(path)
		}
	}
	return next
}

// wordAt returns a command's word, and what comes before it and so gives it a meaning. For --flag=value, these are
// the value and the flag.
func wordAt(words []string, i int) (before, word string) {
	flag, value, isJoined := strings.Cut(words[i], "=")
	if isJoined && !strings.Contains(flag, "/") {
		return flag, value
	}
	if i == 0 {
		return "", words[i]
	}
	return filepath.Base(words[i-1]), words[i]
}

// programOnPath follows a program that a command names without a path.
func (f follower) programOnPath(name, dir string) {
	search := f.Host.Tree.Search(f.Host.Env["PATH"], f.Host.Wrappers)
	if path, ok := search.Find(name); ok {
		f.program(f.locate(dir, path))
	}
}

// sayMissingShare is for a program such as docker, which is of no use without the share of the same name.
func (f follower) sayMissingShare(program string) {
	share, isShare := f.Policy.Profiles.Shares[program]
	isShared := slices.ContainsFunc(f.Policy.Share, func(rule policy.Rule) bool { return rule.Value == program })
	if !isShare || isShared {
		return
	}
	f.Box.Say(Finding{
		Fact:   fmt.Sprintf("%s runs %s, which a box cannot use", f.need.What, program),
		Fix:    "run it another way; " + policy.Command("share", program) + " would let a box " + share.Cost,
		Repeat: f.need.Guards,
	})
}
