// Package tools is what boxenv does in a box when it is started under another name: it is the box's xdg-open, git's
// helper for remotes that go through the host, and ssh's way through the proxy.
//
// It is apart from package guest because the box's first process must not wait for these imports to be initialised.
package tools

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"

	"boxenv/internal/guest/hostcall"
	"boxenv/internal/network/proxy"
	"boxenv/internal/plan"
)

// ByName has each tool under the name that starts it. A tool takes the arguments that follow that name.
var ByName = map[string]func(args []string) error{
	filepath.Base(plan.Browser):   openOnHost,
	filepath.Base(plan.Tunnel):    tunnel,
	filepath.Base(plan.GitRemote): gitRemote,
}

// openOnHost is the box's xdg-open.
func openOnHost(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: xdg-open URL")
	}

	conn, err := hostcall.Dial(hostcall.Call{Kind: hostcall.Browse, Subject: []byte(args[0])}, nil)
	if err != nil {
		return fmt.Errorf("the page was not opened: %w", err)
	}
	conn.Close()
	return nil
}

// tunnel is ssh's ProxyCommand. It joins its standard streams to a host and port, through the box's proxy.
func tunnel(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: boxenv-tunnel HOST PORT")
	}

	conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: plan.ProxyPort})
	if err != nil {
		return fmt.Errorf("no tunnel: %w", err)
	}
	if err := proxy.Connect(conn, net.JoinHostPort(args[0], args[1]), nil); err != nil {
		return fmt.Errorf("no tunnel: %w", err)
	}

	go func() {
		// If this direction fails, so does the other, which reports it.
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.CloseWrite()
	}()
	_, err = io.Copy(os.Stdout, conn)
	return err
}
