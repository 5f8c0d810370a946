package ports

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/network/relay"
	"boxenv/internal/runlog"
)

const (
	pollEvery    = 750 * time.Millisecond
	maxForwarded = 64
)

// Loopbacks are the two addresses of localhost.
var Loopbacks = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}

// Bridge carries one box's ports.
type Bridge struct {
	box    Namespace
	log    func(runlog.Event)
	server relay.Server
	ctx    context.Context
	end    context.CancelFunc

	mu        sync.Mutex
	diag      *os.File
	answer    [32 << 10]byte // fresh memory for each poll would cost page faults
	own       []uint16       // the box's other ports on which boxenv listens
	broughtIn map[uint16]func()
	forwarded map[uint16]func()
	taken     map[uint16]bool
}

// Open starts to put each server of the box on the host's loopback, apart from those on the ports in own.
func Open(box Namespace, log func(runlog.Event), own ...uint16) *Bridge {
	b := &Bridge{box: box, log: log, server: relay.NewServer(), own: own}
	b.broughtIn, b.forwarded, b.taken = map[uint16]func(){}, map[uint16]func(){}, map[uint16]bool{}
	b.ctx, b.end = context.WithCancel(context.Background())
	go func() {
		for ticks := time.Tick(pollEvery); ; {
			select {
			case <-b.ctx.Done():
				return
			case <-ticks:
				b.Sync()
			}
		}
	}()
	return b
}

// Close ends every listener and connection.
func (b *Bridge) Close() {
	b.end()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.diag.Close()
	for _, release := range b.forwarded {
		release()
	}
}

// serve listens on a port of both loopback addresses, and joins each connection to one from dial.
func (b *Bridge) serve(port uint16, listen func(netip.AddrPort) (net.Listener, error), handle func(net.Conn)) (release func(), err error) {
	var listeners []net.Listener
	release = func() {
		for _, listener := range listeners {
			listener.Close()
		}
	}
	for _, addr := range Loopbacks {
		listener, err := listen(netip.AddrPortFrom(addr, port))
		if err == nil {
			listeners = append(listeners, listener)
			go b.server.Serve(listener, handle)
		} else if addr.Is4() || errors.Is(err, unix.EADDRINUSE) { // IPv6 may be off.
			release()
			return nil, err
		}
	}
	return release, nil
}

// BringIn makes a port of the host's loopback answer on the box's.
func (b *Bridge) BringIn(port uint16) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.broughtIn[port] != nil {
		return nil
	}
	ctx, end := context.WithCancel(b.ctx)
	release, err := b.serve(port, b.box.Listen, func(client net.Conn) {
		address := fmt.Sprint("localhost:", port)
		b.log(runlog.Event{Kind: runlog.Allowed, Host: address, Reason: "allowed by net.host_ports"})
		var traffic relay.Traffic
		closed := runlog.Event{Kind: runlog.Closed, Host: address, Reason: "nothing listens there on the host"}
		for _, addr := range Loopbacks {
			if server, err := net.Dial("tcp", netip.AddrPortFrom(addr, port).String()); err == nil {
				relay.Join(ctx, client, server, &traffic)
				closed.Reason, closed.Sent, closed.Received = "", traffic.Sent.Load(), traffic.Received.Load()
				break
			}
		}
		b.log(closed)
	})
	if err != nil {
		end()
		return fmt.Errorf("cannot bring the host's port %d into the box: %w", port, err)
	}
	context.AfterFunc(ctx, release)
	b.broughtIn[port] = func() { release(); end() }
	return nil
}

// BroughtIn returns the ports of BringIn.
func (b *Bridge) BroughtIn() []uint16 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.broughtIn))
}

// Withdraw undoes BringIn, and ends that port's connections.
func (b *Bridge) Withdraw(port uint16) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if end := b.broughtIn[port]; end != nil {
		end()
		delete(b.broughtIn, port)
	}
}

// Sync brings the host's ports in step with the box's servers now.
func (b *Bridge) Sync() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ctx.Err() != nil {
		return
	}
	var err error
	if b.diag == nil {
		if b.diag, err = b.box(unix.AF_NETLINK, unix.SOCK_DGRAM, unix.NETLINK_SOCK_DIAG); err != nil {
			return // The box is ending.
		}
	}
	servers, err := listening(b.diag, b.answer[:])
	if err != nil {
		b.refuse(0, "cannot list the box's servers: "+err.Error())
		return
	}
	for port, release := range b.forwarded {
		if _, ok := servers[port]; !ok {
			release()
			delete(b.forwarded, port)
			b.log(runlog.Event{Kind: runlog.Released, Port: port})
		}
	}
	maps.DeleteFunc(b.taken, func(port uint16, _ bool) bool { return !servers[port].IsValid() })
	for _, port := range slices.Sorted(maps.Keys(servers)) {
		if b.forwarded[port] == nil && b.broughtIn[port] == nil && !slices.Contains(b.own, port) {
			b.forward(netip.AddrPortFrom(servers[port], port))
		}
	}
}

func (b *Bridge) forward(address netip.AddrPort) {
	port := address.Port()
	if len(b.forwarded) == maxForwarded {
		b.refuse(port, fmt.Sprintf("a box may have only %d ports there", maxForwarded))
		return
	}
	listen := func(at netip.AddrPort) (net.Listener, error) { return net.Listen("tcp", at.String()) }
	release, err := b.serve(port, listen, func(client net.Conn) {
		if server, err := b.box.dial(address); err == nil {
			relay.Join(b.ctx, client, server, &relay.Traffic{})
		}
	})
	switch {
	case errors.Is(err, unix.EADDRINUSE):
		b.refuse(port, "it is taken on the host")
	case err != nil:
		b.refuse(port, err.Error())
	default:
		b.forwarded[port] = release
		b.log(runlog.Event{Kind: runlog.Forwarded, Port: port})
	}
}

// refuse reports a port once. It is tried again for as long as its server lives.
func (b *Bridge) refuse(port uint16, reason string) {
	if !b.taken[port] {
		b.taken[port] = true
		b.log(runlog.Event{Kind: runlog.PortTaken, Port: port, Reason: reason})
	}
}
