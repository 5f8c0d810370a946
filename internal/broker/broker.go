// Package broker is all that a box or a command may ask of a run. A box asks through a socket of its own.
// Commands ask through one in boxenv's state folder, which no box can see, whatever its network.
package broker

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"boxenv/internal/network"
	"boxenv/internal/network/netrule"
	"boxenv/internal/network/proxy"
	"boxenv/internal/runlog"
	"boxenv/internal/wall"
)

// Run is the run that is asked.
type Run struct {
	Box    wall.Box
	Net    *network.Network
	Log    func(runlog.Event)
	Redact func(string) string
	Browse func(url string) error
	Stop   func(why error)
}

// Serve answers the box, and commands that name the run's ID, until stop is called.
func (r Run) Serve(state, id string) (stop func(), err error) {
	browser, err := net.FileListener(r.Box.Browser())
	if err != nil {
		return nil, err
	}
	unlisten, err := Listen(In(state), id, r.answer)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot make this run's control socket: %w", err), browser.Close())
	}
	go r.serveBrowser(browser)
	return func() { unlisten(); browser.Close() }, nil
}

func (r Run) answer(request Request) Reply {
	reply := Reply{Filtered: r.Net.Mode.Filtered(), Open: r.Net.Mode == netrule.Open}
	if request.Stop {
		r.Stop(errors.New("this run was stopped from `boxenv watch`"))
	}
	if reply.PID = r.Box.PID(); !reply.Filtered {
		return reply
	}
	var problems []string
	for i, host := range slices.Concat(request.Allow, request.Deny) {
		rule, err := netrule.Parse(host, proxy.Live)
		if err == nil && i < len(request.Allow) {
			r.Log(runlog.Event{Kind: runlog.Ruled, Host: host, Reason: "allow"})
			err = r.Net.Allow(rule)
		} else if err == nil {
			r.Log(runlog.Event{Kind: runlog.Ruled, Host: host, Reason: "deny"})
			r.Net.Deny(rule)
		}
		if err != nil {
			problems = append(problems, err.Error())
		}
	}
	reply.Problem = strings.Join(slices.Compact(problems), "; ")
	for _, host := range r.Net.Waiting() {
		reply.Waiting = append(reply.Waiting, r.Redact(host))
	}
	return reply
}

const (
	maxURL          = 16 << 10
	pagesEachMinute = 5
)

// serveBrowser opens the URL that each connection sends, and answers with what went wrong, if anything.
func (r Run) serveBrowser(listener net.Listener) {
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
			err = r.browse(string(address))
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
func (r Run) browse(address string) error {
	target, err := pageTarget(address)
	if err == nil && r.Net.Mode != netrule.Open {
		err = r.Net.Check(target, address[:strings.IndexByte(address, ':')])
	}
	if err != nil {
		return err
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
