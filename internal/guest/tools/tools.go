// Package tools is what boxenv does in a box when it is called by another name.
// It is apart from the first process, which must not wait for these imports.
package tools

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"

	"boxenv/internal/guest"
	"boxenv/internal/network/proxy"
	"boxenv/internal/plan"
)

// ByName holds the tools.
var ByName = map[string]func(args []string) error{filepath.Base(plan.Browser): openOnHost, filepath.Base(plan.Tunnel): tunnel}

// openOnHost is the box's xdg-open.
func openOnHost(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: xdg-open URL")
	}
	host, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: guest.BrowserSocket})
	if err != nil {
		return err
	}
	_, writeErr := io.WriteString(host, args[0])
	closeErr := host.CloseWrite()
	if problem, _ := io.ReadAll(host); len(problem) > 0 {
		return errors.New("the page was not opened: " + string(problem))
	}
	return errors.Join(writeErr, closeErr)
}

// tunnel is ssh's ProxyCommand.
func tunnel(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: boxenv-tunnel HOST PORT")
	}
	conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: plan.ProxyPort})
	if err == nil {
		err = proxy.Connect(conn, net.JoinHostPort(args[0], args[1]), nil)
	}
	if err != nil {
		return fmt.Errorf("no tunnel: %w", err)
	}
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.CloseWrite()
	}()
	_, err = io.Copy(os.Stdout, conn)
	return err
}
