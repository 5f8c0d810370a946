package tools

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
)

// gitRemote is the helper that git starts for a remote that goes through the host. It only passes bytes.
func gitRemote(args []string) error {
	if len(args) != 2 {
		return errors.New("this remote has no URL")
	}
	for input := bufio.NewReader(os.Stdin); ; {
		switch command, _ := input.ReadString('\n'); command {
		case "capabilities\n":
			_, _ = os.Stdout.WriteString("connect\n\n")
		case "connect git-upload-pack\n":
			return connect(Fetch, args[1], input)
		case "connect git-receive-pack\n":
			return connect(Push, args[1], input)
		case "", "\n":
			return nil
		default:
			return errors.New("the host only fetches and pushes for a box")
		}
	}
}

func connect(kind Kind, url string, input io.Reader) error {
	host, err := Dial(Call{Kind: kind, Subject: []byte(url)}, func(line string) { fmt.Fprintln(os.Stderr, "boxenv:", line) })
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(host.UnixConn, input)
		_ = host.CloseWrite()
	}()
	_, _ = os.Stdout.WriteString("\n")
	_, _ = io.Copy(os.Stdout, host.rest) // Git tells if that was not all.
	return nil
}
