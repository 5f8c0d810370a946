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

	"boxenv/internal/network/proxy"
	"boxenv/internal/plan"
)

// ByName holds the tools.
var ByName = map[string]func(args []string) error{
	filepath.Base(plan.Browser): openOnHost, filepath.Base(plan.Tunnel): tunnel, filepath.Base(plan.GitRemote): gitRemote,
}

// openOnHost is the box's xdg-open.
func openOnHost(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: xdg-open URL")
	}
	if _, err := Dial(Call{Kind: Browse, Subject: []byte(args[0])}, nil); err != nil {
		return fmt.Errorf("the page was not opened: %w", err)
	}
	return nil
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
