package launch

import (
	"errors"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"boxenv/internal/network/netrule"
	"boxenv/internal/network/proxy"
	"boxenv/internal/runlog"
)

const (
	maxURL          = 16 << 10
	pagesEachMinute = 5
)

// serveBrowser opens the URL that each connection sends, and answers with what went wrong, if anything.
func (n *network) serveBrowser(listener net.Listener) {
	var opened []time.Time
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		_ = conn.SetReadDeadline(time.Now().Add(2 * time.Second))
		address, err := io.ReadAll(io.LimitReader(conn, maxURL+1))
		opened = slices.DeleteFunc(opened, func(at time.Time) bool { return time.Since(at) > time.Minute })
		if err == nil && len(opened) == pagesEachMinute {
			err = errors.New("a box may open only five pages a minute")
		}
		if err == nil {
			err = n.browse(string(address))
		}
		if err == nil {
			opened = append(opened, time.Now())
		} else {
			_, _ = io.WriteString(conn, err.Error())
		}
		conn.Close()
	}
}

// browse opens only what the box could fetch itself, or the browser would be a way around the rules.
func (n *network) browse(address string) error {
	target, err := pageTarget(address)
	if err == nil && n.Plan.Net.Mode != netrule.Open {
		err = n.proxy.Check(target, address[:strings.IndexByte(address, ':')])
	}
	if err != nil {
		return err
	}
	if n.bridge != nil {
		n.bridge.Sync() // A login's callback must find its port.
	}
	n.Log(runlog.Event{Kind: runlog.Browsed, Host: target.String()})
	return n.Browse(address)
}

// pageTarget refuses a URL of which a browser might read the host differently.
func pageTarget(address string) (netrule.Target, error) {
	page, err := url.Parse(address)
	if err != nil || len(address) > maxURL || !strings.HasPrefix(address, "http://") && !strings.HasPrefix(address, "https://") || page.User != nil ||
		strings.ContainsFunc(address, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("\\\"`<>", r) }) {
		return netrule.Target{}, errors.New("a box can open only a plain http or https URL")
	}
	return netrule.ParseTarget(proxy.HostPort(page))
}
