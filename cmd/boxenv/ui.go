package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"boxenv/internal/base/text"
)

// This file owns how messages look. Every line goes through emit, so that no
// path, branch or commit message can act on the terminal.

func emit(w io.Writer, line string) { _, _ = io.WriteString(w, text.Printable(line)+"\n") }

// out prints a line of a command's answer.
func out(line string) { emit(os.Stdout, line) }

// say tells the user what happened.
func say(line string) { emit(os.Stderr, "boxenv: "+line) }

// detail continues what say began.
func detail(line string) { emit(os.Stderr, "  "+line) }

// hint gives the next step.
func hint(line string) { say("hint: " + line) }

func printError(err error) {
	for i, line := range strings.Split(strings.TrimSpace(err.Error()), "\n") {
		if i == 0 {
			say(line)
		} else if line = strings.TrimSpace(line); line != "" {
			detail(line)
		}
	}
	if next := hintFor(err); next != "" {
		hint(next)
	}
}

const maxItems = 10

func few(lines []string) []string {
	if more := len(lines) - maxItems; more > 1 {
		return append(lines[:maxItems:maxItems], fmt.Sprintf("and %d more", more))
	}
	return lines
}

func printJSON[T any](value T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
