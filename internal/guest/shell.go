package guest

import (
	"path/filepath"
	"slices"
	"strings"
)

// ControlsJobs reports a command that is a plain shell with job control, given that its input is a terminal.
//
// Such a shell takes the terminal, and hands it back as it ends. boxenv's process group has no number in a box, so dash
// and ash then fail, unless they have started as Job.Foreground says. Other shells pass over that error.
func ControlsJobs(command []string) bool {
	if len(command) > 0 && filepath.Base(command[0]) == "busybox" {
		command = command[1:]
	}
	if len(command) == 0 || !slices.Contains([]string{"sh", "dash", "ash"}, filepath.Base(command[0])) {
		return false
	}
	letters, args := "", command[1:]
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.HasPrefix(args[0], "+")) {
		option := args[0]
		if args = args[1:]; option == "-" || option == "--" {
			break
		}
		if option[0] == '-' && !strings.HasPrefix(option, "--") {
			letters += option
		}
		if strings.HasSuffix(option, "o") && len(args) > 0 { // The name of an option follows.
			args = args[1:]
		}
	}
	return strings.ContainsAny(letters, "im") || !strings.Contains(letters, "c") && (len(args) == 0 || strings.Contains(letters, "s"))
}

// PlainScreen returns a terminal to its main screen, with the cursor shown, and no reports of keys, mouse, focus or pastes.
const PlainScreen = "\x1b[?1047l\x1b[?25h\x1b[<u\x1b[>4m\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2004l\x1b[m\r\n"
