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

// browse opens a page in the user's browser. It opens only what the box could fetch itself, or the browser would be a
// way around the network's rules.
func (r *Run) browse(address string) error {
	target, err := pageTarget(address)
	if err != nil {
		return err
	}
	if r.Net.Mode != netrule.Open {
		scheme, _, _ := strings.Cut(address, ":")
		if err := r.Net.Check(target, scheme); err != nil {
			return err
		}
	}
	if !r.pages.take(pagesEachMinute) {
		return errors.New("a box may open only five pages a minute")
	}

	// A login's page leads back to a server that the box has only just started.
	r.Net.SyncPorts()
	r.Log(runlog.Event{Kind: runlog.Browsed, Host: target.String()})
	return r.Browse(address)
}

var errOddURL = errors.New("a box can open only a plain http or https URL")

// pageTarget returns a page's host. It refuses a URL in which a browser might find another host than Go does.
func pageTarget(address string) (netrule.Target, error) {
	isWeb := strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://")
	if !isWeb || len(address) > maxURL || strings.ContainsFunc(address, isOddInURL) {
		return netrule.Target{}, errOddURL
	}
	page, err := url.Parse(address)
	if err != nil || page.User != nil {
		return netrule.Target{}, errOddURL
	}
	return netrule.ParseTarget(proxy.HostPort(page))
}

func isOddInURL(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("\\\"`<>", r) }
