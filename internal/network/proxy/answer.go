package proxy

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"boxenv/internal/base/text"
)

// This file writes the HTTP responses that the proxy gives by itself.

// statusError is a failure whose status and whole message are boxenv's own.
type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string { return e.message }

// describe returns the response for an error.
func describe(err error) (status int, message string) {
	if own, ok := errors.AsType[*statusError](err); ok {
		return own.status, text.Printable(own.message)
	}
	if _, ok := errors.AsType[*Refusal](err); ok {
		return http.StatusForbidden, text.Printable(err.Error())
	}
	return http.StatusBadGateway, text.Printable("boxenv could not connect: " + err.Error())
}

// writeError writes a failure as a whole response. The message is also its reason phrase, which is all that most
// clients show of a failed CONNECT. That is why net/http cannot write it.
func writeError(to io.Writer, failure error) error {
	status, message := describe(failure)
	body := message + "\n"
	lines := []string{fmt.Sprintf("HTTP/1.1 %d %s", status, message)}
	if status == http.StatusProxyAuthRequired {
		lines = append(lines, `Proxy-Authenticate: Basic realm="boxenv"`)
	}
	lines = append(lines, "Content-Type: text/plain", fmt.Sprint("Content-Length: ", len(body)), "Connection: close")
	_, err := io.WriteString(to, strings.Join(lines, "\r\n")+"\r\n\r\n"+body)
	return err
}

// failRequest answers a request with a failure.
func failRequest(w http.ResponseWriter, failure error) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		// This is HTTP/2, which has no reason phrase.
		status, message := describe(failure)
		http.Error(w, message, status)
		return
	}
	// The connection ends whether or not the client hears of this.
	_ = writeError(conn, failure)
	closeGently(conn)
}

// closeGently reads on for a moment before it closes a connection. Unread input would turn the response into a reset.
func closeGently(conn net.Conn) {
	const maxUnread = 1 << 20
	limitWait(conn, time.Second)
	_, _ = io.CopyN(io.Discard, conn, maxUnread)
	conn.Close()
}
