package launch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpproxy"

	"boxenv/internal/guest"
	"boxenv/internal/network/ports"
	"boxenv/internal/network/proxy"
	"boxenv/internal/plan"
)

// AskFor is how long an unknown host waits for the user's answer.
const AskFor = 60 * time.Second

// network is what a run keeps on the host for its box's connections.
type network struct {
	Launch

	proxy     *proxy.Proxy
	url       string // the proxy as the box knows it
	bridge    *ports.Bridge
	box       *guest.Handles
	listeners []net.Listener

	// These are set once the command runs.
	pid atomic.Int64
	end atomic.Pointer[func(why error)]
}

func (l Launch) newNetwork() (*network, error) {
	n := &network{Launch: l, url: fmt.Sprint("http://127.0.0.1:", plan.ProxyPort)}
	config := proxy.Config{
		Rules: l.Plan.Net.Rules, Upstream: httpproxy.FromEnvironment().ProxyFunc(), Resolve: net.DefaultResolver.LookupNetIP, Log: l.Log, Tell: n.tell,
	}
	if l.Plan.Net.Ask {
		config.AskFor = AskFor
	}
	for _, name := range slices.Sorted(maps.Keys(l.Plan.Net.Seals)) {
		if l.Keys.Sealed[name] == "" || l.Keys.Sealed[name] == l.Keys.InBox[name] {
			return nil, errors.New(name + " is sealed, but has no placeholder")
		}
		config.Seals = append(config.Seals, proxy.Seal{Name: name, Placeholder: l.Keys.InBox[name], Value: l.Keys.Sealed[name], Hosts: l.Plan.Net.Seals[name]})
	}
	if l.Plan.Net.Proxied() && !l.Plan.Net.Mode.Filtered() {
		// Every user and every open box shares this loopback.
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, fmt.Errorf("cannot start the proxy that sealed keys need: %w", err)
		}
		config.Password, n.listeners = rand.Text(), []net.Listener{listener}
		n.url = (&url.URL{Scheme: "http", User: url.UserPassword(proxy.User, config.Password), Host: listener.Addr().String()}).String()
	}
	var err error
	n.proxy, err = proxy.New(config)
	return n, err
}

// attach starts to serve a box whose command has not started yet.
func (n *network) attach(box *guest.Handles) error {
	n.box = box
	n.pid.Store(int64(box.PID))
	if n.Plan.Net.Mode.Filtered() {
		listener, err := ports.Namespace(box.Socket).Listen(netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), plan.ProxyPort))
		if err != nil {
			return fmt.Errorf("cannot put the proxy into the box: %w", err)
		}
		n.listeners = append(n.listeners, listener)
		n.bridge = ports.Open(box.Socket, n.Log, append(slices.Clone(n.Plan.Net.HostPorts), plan.ProxyPort)...)
		for _, port := range n.Plan.Net.HostPorts {
			if err := n.bridge.BringIn(port); err != nil {
				return err
			}
		}
	}
	for _, listener := range n.listeners {
		go n.proxy.Serve(listener)
	}
	browser, err := net.FileListener(box.Browser)
	if err == nil {
		n.listeners = append(n.listeners, browser)
		go n.serveBrowser(browser)
	}
	return err
}

func (n *network) tell(client net.Addr, message string) {
	if address, ok := client.(*net.TCPAddr); ok && n.Plan.Net.Mode.Filtered() {
		n.box.Tell(uint16(address.Port), message)
	}
}

func (n *network) close() {
	for _, listener := range n.listeners {
		listener.Close()
	}
	if n.bridge != nil {
		n.bridge.Close()
	}
	n.proxy.Close()
}
