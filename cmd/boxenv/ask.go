package main

import (
	"errors"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"boxenv/internal/base/text"
	"boxenv/internal/launch"
)

// interactive reports whether a person is there to answer.
func interactive() bool { return launch.InForeground(0) && term.IsTerminal(2) }

// confirm returns nil if the user agrees, or yes is set.
func confirm(question string, yes bool) error {
	if yes {
		return nil
	}
	if !interactive() {
		return withHint(errors.New("nothing was done, because there is no terminal to ask on"), "run it again with --yes")
	}
	if key, err := keypress(question+" [y/N]", "ny"); key != 'y' {
		return errors.Join(errors.New("nothing was done"), err)
	}
	return nil
}

var errInterrupted = errors.New("interrupted")

// keypress shows question and returns one of choices. Enter picks the first.
func keypress(question, choices string) (byte, error) {
	var choice byte
	err := inRawMode(func() error {
		// What was typed before the question is no answer to it, and nothing typed after it may be lost.
		if err := unix.IoctlSetInt(0, unix.TCFLSH, unix.TCIFLUSH); err != nil {
			return err
		}
		showPrompt("boxenv: " + question)
		for key := make([]byte, 16); ; {
			n, err := os.Stdin.Read(key)
			if err != nil {
				return err
			}
			switch pressed := strings.ToLower(string(key[:n])); {
			case strings.ContainsAny(pressed, "\x03\x04"), pressed == "\x1b":
				return errInterrupted
			case pressed[0] == '\r', pressed[0] == '\n':
				choice = choices[0]
				return nil
			case strings.Contains(choices, strings.TrimSpace(pressed)) && len(strings.TrimSpace(pressed)) == 1:
				choice = strings.TrimSpace(pressed)[0]
				return nil
			}
		}
	})
	return choice, err
}

// hiddenInput shows question and reads without echo, up to an Enter. A pasted text may hold several lines.
func hiddenInput(question string) (string, error) {
	var value []byte
	err := inRawMode(func() error {
		showPrompt(question)
		for chunk := make([]byte, 4096); ; {
			n, err := os.Stdin.Read(chunk)
			if err != nil {
				return err
			}
			for _, key := range chunk[:n] {
				switch key {
				case 0x03, 0x04:
					return errInterrupted
				case 0x7f, '\b':
					runes := []rune(string(value))
					value = []byte(string(runes[:max(0, len(runes)-1)]))
				case 0x15: // Ctrl-U
					value = nil
				default:
					value = append(value, key)
				}
			}
			// The rest of a paste must not be left for the shell to show and run.
			if last := chunk[n-1]; last == '\r' || last == '\n' {
				if more, _ := unix.Poll([]unix.PollFd{{Fd: 0, Events: unix.POLLIN}}, 50); more <= 0 {
					return nil
				}
			}
		}
	})
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(value)), err
}

func showPrompt(question string) { _, _ = io.WriteString(os.Stderr, text.Printable(question)+" ") }

func inRawMode(read func() error) error {
	saved, err := term.MakeRaw(0)
	if err != nil {
		return err
	}
	err = errors.Join(read(), term.Restore(0, saved))
	emit(os.Stderr, "")
	return err
}
