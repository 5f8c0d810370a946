package broker

import (
	"errors"
	"net/url"
	"strings"

	"boxenv/internal/network/netrule"
	"boxenv/internal/network/proxy"
	"boxenv/internal/runlog"
)

const (
	maxURL          = 16 << 10
	pagesEachMinute = 5
)

// browse opens only what the box could fetch itself, or the browser would be a way around the rules.
func (r *Run) browse(address string) error {
	target, err := pageTarget(address)
	if err == nil && r.Net.Mode != netrule.Open {
		err = r.Net.Check(target, address[:strings.IndexByte(address, ':')])
	}
	if err != nil {
		return err
	}
	if !r.pages.take(pagesEachMinute) {
		return errors.New("a box may open only five pages a minute")
	}
	r.Net.SyncPorts() // A login's callback must find its port.
	r.Log(runlog.Event{Kind: runlog.Browsed, Host: target.String()})
	return r.Browse(address)
}

// pageTarget refuses a URL of which a browser might read the host differently.
func pageTarget(address string) (netrule.Target, error) {
	page, err := url.Parse(address)
	isOdd := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("\\\"`<>", r) }
	if err != nil || len(address) > maxURL || page.User != nil || strings.ContainsFunc(address, isOdd) ||
		!strings.HasPrefix(address, "http://") && !strings.HasPrefix(address, "https://") {
		return netrule.Target{}, errors.New("a box can open only a plain http or https URL")
	}
	return netrule.ParseTarget(proxy.HostPort(page))
}
