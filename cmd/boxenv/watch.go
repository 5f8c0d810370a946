package main

import (
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"boxenv/internal/watch"
)

func watchCommand() *cobra.Command {
	var port uint16
	var noOpen bool
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Show every running and recent box on a live page",
		Long: `Serve a page on loopback that shows every project's runs, and from which you can
answer, stop and undo them. Its address holds a secret: whoever has it can do all that.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return serveWatch(port, !noOpen) },
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on this port, not on a random one")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "do not open the browser")
	return cmd
}

func serveWatch(port uint16, openBrowser bool) error {
	h, err := openLoosely()
	if h.Host.Self == "" {
		return err
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return withHint(err, "choose another --port, or leave it out")
	}
	page := watch.New(h.Project.Dirs, h.install().Boxenv, listener.Addr().String())
	out(page.URL())
	say("keep that address to yourself; Ctrl-C ends this, and boxes go on without it")
	if openBrowser {
		if err := h.browse(page.Ticket()); err != nil {
			say("open it yourself: " + err.Error())
		}
	}
	return (&http.Server{Handler: page, ReadHeaderTimeout: 5 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 32 << 10}).Serve(listener)
}
