package main

import (
	"errors"
	"os/exec"
	"strings"
	"syscall"
)

// browse opens a page with the user's browser.
func (h here) browse(url string) error {
	for _, name := range append(strings.Split(h.Host.Env["BROWSER"], ":"), "xdg-open", "wslview") {
		words := strings.Fields(strings.ReplaceAll(name, "%s", ""))
		if len(words) == 0 {
			continue
		}
		search, command := h.HostSearch(), words[0]
		if at := strings.LastIndex(command, "/"); at >= 0 {
			search, command = h.Host.Tree.Search(command[:at], h.Writable()), command[at+1:]
		}
		if program, ok := search.Find(command); ok {
			cmd := exec.Command(program, append(words[1:], url)...)
			cmd.Env = append(cmd.Environ(), "PATH="+strings.Join(h.HostSearch().Dirs, ":"))
			return startDetached(cmd)
		}
	}
	return errors.New("the host has no xdg-open, and BROWSER names no program there")
}

func startDetached(cmd *exec.Cmd) error {
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	err := cmd.Start()
	if err == nil {
		go func() { _ = cmd.Wait() }()
	}
	return err
}
