package main

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"boxenv/internal/base/ui"
)

// These are the descriptors of the standard streams.
const (
	stdin = iota
	stdout
	stderr
)

// terminal is the console of the command line. It decides how messages appear.
type terminal struct{}

// user is what every command prints to and asks.
var user = ui.UI{Console: terminal{}}

// These are the terminal's codes for the styles that a patch is shown in.
const (
	bold  = "1"
	red   = "31"
	green = "32"
	cyan  = "36"
)

var wantsColour = sync.OnceValue(func() bool { return term.IsTerminal(stdout) && os.Getenv("NO_COLOR") == "" })

// Show prints a command's answer on standard output, and all else on standard error.
func (terminal) Show(kind ui.Kind, line string) {
	line = ui.Format(kind, line)
	out := os.Stdout
	switch kind {
	case ui.Message, ui.Hint:
		out = os.Stderr
		line = "boxenv: " + line
	case ui.Detail:
		out = os.Stderr
	case ui.Title:
		line = styled(line, bold)
	case ui.Patch:
		line = styledPatch(line)
	case ui.Answer, ui.Data:
	}
	// There is nowhere to report that this has failed.
	_, _ = io.WriteString(out, line+"\n")
}

func styledPatch(line string) string {
	switch {
	case strings.HasPrefix(line, "+"):
		return styled(line, green)
	case strings.HasPrefix(line, "-"):
		return styled(line, red)
	case strings.HasPrefix(line, "@"):
		return styled(line, cyan)
	}
	return line
}

func styled(line, style string) string {
	if !wantsColour() {
		return line
	}
	return "\x1b[" + style + "m" + line + "\x1b[m"
}

func printJSON[T any](value T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// show prints a command's answer as JSON, or with inWords.
func show[T any](value T, asJSON bool, inWords func(T)) error {
	if asJSON {
		return printJSON(value)
	}
	inWords(value)
	return nil
}
