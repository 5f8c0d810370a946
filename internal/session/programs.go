package session

import (
	"context"
	"errors"
	"html"
	"os/exec"
	"strings"
	"syscall"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/host"
)

// This file starts the programs that the user has chosen: a key's command, a machine's, the browser and the notifier.

// CheckUsersCommand returns why a shell command from the user's settings may not run on the host.
func (s *Session) CheckUsersCommand(command string) error {
	return s.Boundary().CheckCommand(command, s.Project.Dirs.Home)
}

// usersCommand returns the process for one of those programs. Nothing about it leads into a folder that a box writes.
func (s *Session) usersCommand(ctx context.Context, program string, args ...string) *exec.Cmd {
	return host.Command(ctx, host.Spec{Program: program, Args: args, Access: host.StaysHome, Distrust: s.Untrusted()})
}

// Browse opens a page with the first of the user's browsers that starts.
func (s *Session) Browse(url string) error {
	browsers := append(strings.Split(s.Host.Env["BROWSER"], ":"), "xdg-open", "wslview")
	for _, browser := range browsers {
		// An entry of BROWSER may have %s where the URL goes. Here the URL is always the last argument.
		words := strings.Fields(strings.ReplaceAll(browser, "%s", ""))
		if len(words) == 0 {
			continue
		}
		if err := s.CheckUsersCommand(shellescape.QuoteCommand(words)); err != nil {
			continue
		}
		if err := s.startDetached(words[0], append(words[1:], url)...); err == nil {
			return nil
		}
	}
	return errors.New("the host has no xdg-open, and BROWSER names no program there")
}

// notifyDesktop shows a message on the user's desktop. It is escaped, because a notification may be read as markup.
func (s *Session) notifyDesktop(message string) {
	// Many hosts have no desktop. The log has the event either way.
	_ = s.startDetached("notify-send", "--", "boxenv", html.EscapeString(message))
}

// startDetached starts a program that has no terminal, and may outlive boxenv.
func (s *Session) startDetached(program string, args ...string) error {
	cmd := s.usersCommand(context.Background(), program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = cmd.Wait() // This only keeps it from becoming a zombie.
	}()
	return nil
}
