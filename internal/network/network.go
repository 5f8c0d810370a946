// Package network is what a run keeps on the host for its box's connections: the proxy, the name server and the
// forwarded ports. A filtered box has only a loopback, so all that it reaches passes through here.
package network

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"os"
	"sync"

	"golang.org/x/net/http/httpproxy"

	"boxenv/internal/network/netrule"
	"boxenv/internal/network/ports"
	"boxenv/internal/network/proxy"
	"boxenv/internal/network/redirect"
	"boxenv/internal/network/relay"
	"boxenv/internal/runlog"
)

// Config describes one box's network.
type Config struct {
	Rules netrule.Rules
	// HostPorts lists the ports of the host's loopback that a filtered box gets.
	HostPorts []uint16
	Seals     []proxy.Seal
	// Ask puts an unknown host to the user. If it is nil, such a host is refused. See proxy.Config.
	Ask func(ctx context.Context, target netrule.Target, program string) error
	Log func(runlog.Event)
}

// Box is what the network needs of a box.
type Box interface {
	// PID returns the host's ID for the box's first process.
	PID() int
	// Socket makes a socket in the box's network namespace.
	Socket(domain, kind, protocol int) (*os.File, error)
	// Tell shows a line to the program that has connected from a port.
	Tell(port uint16, line string)
}

// Network serves one box.
type Network struct {
	*proxy.Proxy

	Mode netrule.Mode
	// URL is the proxy's address as the box knows it.
	URL string
	// Indirect is the reason why a filtered box's direct connections cannot be caught, which leaves it only the
	// proxy. Attach sets it, and it is nil if they can.
	Indirect error

	hostPorts []uint16
	log       func(runlog.Event)
	box       Box
	owners    ports.Owners
	// bridge is nil unless the box is filtered.
	bridge *ports.Bridge
	// listener is the proxy's. It is nil if the box needs no proxy.
	listener net.Listener
	// directSockets take the connections and lookups that pass the proxy by.
	directSockets []io.Closer
	// innerServer carries connections from inner boxes to the box's own loopback.
	innerServer relay.Server
}

// New returns a network that serves nothing until Attach. The caller closes it.
func New(config Config) (*Network, error) {
	n := &Network{
		Mode:        config.Rules.Mode,
		URL:         fmt.Sprint("http://127.0.0.1:", redirect.ProxyPort),
		hostPorts:   config.HostPorts,
		log:         config.Log,
		innerServer: relay.NewServer(),
	}
	proxyConfig := proxy.Config{
		Rules:    config.Rules,
		Seals:    config.Seals,
		Ask:      config.Ask,
		Log:      config.Log,
		Tell:     n.tell,
		Who:      n.owners.Of,
		Upstream: httpproxy.FromEnvironment().ProxyFunc(),
		Resolve:  net.DefaultResolver.LookupNetIP,
	}
	if n.Mode.Filtered() {
		proxyConfig.Loopback = &proxy.Loopback{Names: sync.OnceValue(LoopbackNames), Dial: n.connectInBox}
	}
	if n.Mode == netrule.Open && len(config.Seals) > 0 {
		// An open box shares the host's loopback with every user and every other open box.
		proxyConfig.Password = rand.Text()
		if err := n.listenOnHost(proxyConfig.Password); err != nil {
			return nil, fmt.Errorf("cannot start the proxy that sealed keys need: %w", err)
		}
	}

	var err error
	n.Proxy, err = proxy.New(proxyConfig)
	if err != nil {
		n.closeListener()
		return nil, err
	}
	return n, nil
}

// listenOnHost gives the proxy a free port of the host's loopback.
func (n *Network) listenOnHost(password string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	address := url.URL{Scheme: "http", User: url.UserPassword(proxy.User, password), Host: listener.Addr().String()}
	n.listener = listener
	n.URL = address.String()
	return nil
}

// LoopbackNames returns the host's names for its loopback, which a box has too.
func LoopbackNames() netrule.LoopbackNames {
	hosts, err := os.ReadFile("/etc/hosts")
	if err != nil {
		return netrule.LoopbackNames{}
	}
	return netrule.ParseHosts(string(hosts))
}

// Attach starts to serve a box whose command has not started yet.
func (n *Network) Attach(box Box) error {
	n.box = box
	n.owners.Box = box.Socket
	n.owners.Proc = fmt.Sprintf("/proc/%d/root/proc", box.PID())
	if n.Mode.Filtered() {
		if err := n.attachFiltered(box.Socket); err != nil {
			return err
		}
	}
	if n.listener != nil {
		go n.Serve(n.listener, nil)
	}
	return nil
}

// attachFiltered puts boxenv's listeners into the box's own network.
func (n *Network) attachFiltered(box ports.Namespace) error {
	listener, err := box.Listen(netip.AddrPortFrom(ports.Loopbacks[0], redirect.ProxyPort))
	if err != nil {
		return fmt.Errorf("cannot put the proxy into the box: %w", err)
	}
	n.listener = listener
	n.Indirect = n.catchDirect(box)

	n.bridge = ports.Open(box, n.log, redirect.ProxyPort, redirect.DirectPort)
	for _, port := range n.hostPorts {
		if err := n.bridge.BringIn(port); err != nil {
			return err
		}
	}
	return nil
}

// catchDirect serves the programs that do not use the proxy.
func (n *Network) catchDirect(box ports.Namespace) error {
	if err := redirect.Namespace(box).Install(); err != nil {
		return err
	}
	for _, addr := range ports.Loopbacks {
		listener, err := box.Listen(netip.AddrPortFrom(addr, redirect.DirectPort))
		if err != nil && addr.Is6() {
			// The machine may have IPv6 turned off.
			continue
		}
		if err != nil {
			return err
		}
		n.directSockets = append(n.directSockets, listener)
		go n.ServeDirect(listener, nil)
	}

	conn, err := box.ListenUDP(netip.AddrPortFrom(ports.Loopbacks[0], redirect.DNSPort))
	if err != nil {
		return err
	}
	n.directSockets = append(n.directSockets, conn)
	go n.ServeDNS(conn, nil)
	return nil
}

func (n *Network) connectInBox(address netip.AddrPort) (net.Conn, error) {
	return ports.Namespace(n.box.Socket).Connect(address)
}

func (n *Network) tell(client net.Addr, message string) {
	if address, err := netip.ParseAddrPort(client.String()); err == nil {
		n.box.Tell(address.Port(), message)
	}
}

// BringIn makes one more port of the host's loopback answer in a filtered box.
func (n *Network) BringIn(port uint16) error { return n.bridge.BringIn(port) }

// HostPorts returns the ports of the host's loopback that the box has now.
func (n *Network) HostPorts() []uint16 {
	if n.bridge == nil {
		return nil
	}
	return n.bridge.BroughtIn()
}

// Allow adds a rule to the proxy. If the rule is for one port of the host's loopback, it also brings that in.
func (n *Network) Allow(rule netrule.Rule) error {
	if err := n.Proxy.Allow(rule); err != nil {
		return err
	}
	if port := rule.LoopbackPort(); port != 0 {
		return n.BringIn(port)
	}
	return nil
}

// Deny adds a denial to the proxy, and takes away the ports of the host's loopback that it matches.
func (n *Network) Deny(rule netrule.Rule) {
	n.Proxy.Deny(rule)
	for _, port := range n.HostPorts() {
		if rule.MatchesLoopback(port) {
			n.bridge.Withdraw(port)
		}
	}
}

// SyncPorts puts the servers that the box has started on the host's loopback now, and not at the next poll.
func (n *Network) SyncPorts() {
	if n.bridge != nil {
		n.bridge.Sync()
	}
}

// Close ends every connection.
func (n *Network) Close() {
	n.closeListener()
	if n.bridge != nil {
		n.bridge.Close()
	}
	for _, socket := range n.directSockets {
		socket.Close()
	}
	n.Proxy.Close()
	n.owners.Close()
}

func (n *Network) closeListener() {
	if n.listener != nil {
		n.listener.Close()
	}
}
