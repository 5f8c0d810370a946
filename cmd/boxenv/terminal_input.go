package main

import (
	"errors"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/wall"
)

// In raw mode, these keys arrive as plain bytes.
const (
	ctrlC     = '\x03'
	ctrlD     = '\x04'
	ctrlU     = '\x15'
	escape    = '\x1b'
	backspace = '\x7f'
)

// Attended reports whether boxenv is the foreground job of a terminal, on which it can also print a question.
func (terminal) Attended() bool { return wall.InForeground(stdin) && term.IsTerminal(stderr) }

// Ask waits for one key. Enter picks the first choice.
func (terminal) Ask(question, choices string) (byte, error) {
	var choice byte
	err := inRawMode(func() error {
		// What was typed before the question is no answer to it. It is dropped before the question shows, so that
		// nothing typed afterwards is lost.
		err := unix.IoctlSetInt(stdin, unix.TCFLSH, unix.TCIFLUSH)
		if err != nil {
			return err
		}
		showPrompt("boxenv: " + question)
		choice, err = readChoice(choices)
		return err
	})
	return choice, err
}

// readChoice ignores every key that is not among choices.
func readChoice(choices string) (byte, error) {
	// A key such as an arrow arrives as several bytes, the last of which must not be taken for a choice.
	buffer := make([]byte, 16)
	for {
		count, err := os.Stdin.Read(buffer)
		if err != nil {
			return 0, err
		}
		pressed := strings.ToLower(string(buffer[:count]))
		key := strings.TrimSpace(pressed)
		switch {
		case strings.ContainsRune(pressed, ctrlC), strings.ContainsRune(pressed, ctrlD), pressed == string(escape):
			return 0, ui.ErrInterrupted
		case isEnter(pressed[0]):
			return choices[0], nil
		case len(key) == 1 && strings.Contains(choices, key):
			return key[0], nil
		}
	}
}

func isEnter(key byte) bool { return key == '\r' || key == '\n' }

// hiddenInput shows question and reads without echo, up to an Enter. A pasted text may have several lines.
func hiddenInput(question string) (string, error) {
	var value []byte
	err := inRawMode(func() error {
		showPrompt(question)
		var err error
		value, err = readLines()
		return err
	})
	if err != nil {
		return "", err
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(value)), nil
}

// readLines reads up to an Enter that nothing follows at once. The rest of a paste must not be left for the shell to
// show and run.
func readLines() ([]byte, error) {
	var value []byte
	buffer := make([]byte, 4096)
	for {
		count, err := os.Stdin.Read(buffer)
		if err != nil {
			return nil, err
		}
		for _, key := range buffer[:count] {
			switch key {
			case ctrlC, ctrlD:
				return nil, ui.ErrInterrupted
			case backspace, '\b':
				_, size := utf8.DecodeLastRune(value)
				value = value[:len(value)-size]
			case ctrlU:
				value = nil
			default:
				value = append(value, key)
			}
		}
		if isEnter(buffer[count-1]) && !moreInputFollows() {
			return value, nil
		}
	}
}

// pasteGap is how long the next part of a paste may take to arrive, in milliseconds.
const pasteGap = 50

func moreInputFollows() bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: stdin, Events: unix.POLLIN}}, pasteGap)
	return err == nil && ready > 0
}

func showPrompt(question string) { _, _ = io.WriteString(os.Stderr, text.Printable(question)+" ") }

// inRawMode calls read while the terminal neither echoes nor waits for whole lines.
func inRawMode(read func() error) error {
	saved, err := term.MakeRaw(stdin)
	if err != nil {
		return err
	}
	// The terminal is restored even if the read has failed.
	readErr := read()
	restoreErr := term.Restore(stdin, saved)
	_, _ = io.WriteString(os.Stderr, "\n")
	return errors.Join(readErr, restoreErr)
}
