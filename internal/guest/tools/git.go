package tools

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"boxenv/internal/guest/hostcall"
)

// gitRemote is the helper that git starts for a remote that goes through the host; see gitremote-helpers(7). Its
// arguments are the remote's name and URL. It only passes bytes, and the host decides what is fetched or pushed.
//
// Errors on the streams are dropped here, because git itself reports a conversation that ends too early.
func gitRemote(args []string) error {
	if len(args) != 2 {
		return errors.New("this remote has no URL")
	}
	url := args[1]

	input := bufio.NewReader(os.Stdin)
	for {
		command, _ := input.ReadString('\n')
		switch command {
		case "capabilities\n":
			_, _ = os.Stdout.WriteString("connect\n\n")
		case "connect git-upload-pack\n":
			return connect(hostcall.Fetch, url, input)
		case "connect git-receive-pack\n":
			return connect(hostcall.Push, url, input)
		case "", "\n":
			return nil
		default:
			return errors.New("the host only fetches and pushes for a box")
		}
	}
}

// connect joins git to the host's side of a fetch or a push, until the host ends that.
func connect(kind hostcall.Kind, url string, input io.Reader) error {
	showWaiting := func(what string) { fmt.Fprintln(os.Stderr, "boxenv:", what) }
	host, err := hostcall.Dial(hostcall.Call{Kind: kind, Subject: []byte(url)}, showWaiting)
	if err != nil {
		return err
	}

	go func() {
		_, _ = io.Copy(host, input)
		_ = host.CloseWrite()
	}()

	// An empty line tells git that the connection is made.
	_, _ = os.Stdout.WriteString("\n")
	_, _ = io.Copy(os.Stdout, host)
	return nil
}
