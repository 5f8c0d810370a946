package guest

import (
	"path/filepath"
	"slices"
	"strings"
)

// PlainScreen is what to write to a terminal after a program that was ended before it could tidy up.
const PlainScreen = "\x1b[?1047l" + // Return to the main screen.
	"\x1b[?25h" + // Show the cursor.
	"\x1b[<u\x1b[>4m" + // Send keys in the ordinary way.
	"\x1b[?1000l\x1b[?1002l\x1b[?1003l" + // Do not report the mouse.
	"\x1b[?1004l" + // Do not report the focus.
	"\x1b[?1006l" + // Leave the extended format of mouse reports.
	"\x1b[?2004l" + // Do not mark pasted text.
	"\x1b[m\r\n" // Use plain colours, on a new line.

// ControlsJobs reports whether a command is a plain shell that will use job control, given that its input is a
// terminal. Such a command needs Job.Foreground.
//
// A shell with job control takes the terminal, and hands it back to the earlier process group as it ends. boxenv's
// group has no number in a box, so dash and ash then fail. Other shells pass over that error.
func ControlsJobs(command []string) bool {
	if len(command) > 0 && filepath.Base(command[0]) == "busybox" {
		command = command[1:]
	}
	if len(command) == 0 || !slices.Contains([]string{"sh", "dash", "ash"}, filepath.Base(command[0])) {
		return false
	}

	letters, operands := splitShellOptions(command[1:])
	switch {
	case strings.ContainsAny(letters, "im"):
		// The shell is told to be interactive, or to use job control.
		return true
	case strings.Contains(letters, "c"):
		return false
	}
	// A shell that reads its commands from the terminal is interactive.
	return len(operands) == 0 || strings.Contains(letters, "s")
}

// splitShellOptions returns the letters of the options that a shell's arguments turn on, and the arguments that
// follow the options.
func splitShellOptions(args []string) (letters string, operands []string) {
	for len(args) > 0 {
		option := args[0]
		turnsOn := strings.HasPrefix(option, "-")
		if !turnsOn && !strings.HasPrefix(option, "+") {
			break
		}
		args = args[1:]

		if option == "-" || option == "--" {
			break
		}
		if turnsOn && !strings.HasPrefix(option, "--") {
			letters += option[1:]
		}
		if strings.HasSuffix(option, "o") && len(args) > 0 {
			args = args[1:] // The word after -o is the name of an option.
		}
	}
	return letters, args
}
