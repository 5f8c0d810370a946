package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"boxenv/internal/base/ui"
	"boxenv/internal/project"
	"boxenv/internal/session"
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
		RunE: inSession(func(_ context.Context, s *session.Session, _ []string) error {
			return serveWatch(s, port, !noOpen)
		}),
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on this port, not on a random one")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "do not open the browser")
	return cmd
}

func serveWatch(s *session.Session, port uint16, openBrowser bool) error {
	// The page needs no project. If this folder is in one, that is noted, so that no browser is taken from it.
	_ = s.Locate(project.Find)

	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return ui.WithHint(err, "choose another --port, or leave it out")
	}

	page := watch.New(s.Project.Dirs, listener.Addr().String())
	user.Print(page.URL())
	user.Say("keep that address to yourself; Ctrl-C ends this, and boxes go on without it")
	if openBrowser {
		if err := s.Browse(page.Ticket()); err != nil {
			user.Say("open it yourself: " + err.Error())
		}
	}

	server := http.Server{
		Handler:           page,
		ReadHeaderTimeout: 5 * time.Second,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    32 << 10,
	}
	return server.Serve(listener)
}
