// Package netrule decides where a box may connect. It does no I/O. A mistake here would let a box reach a host
// that the user has denied, or the user's own network.
package netrule

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Target is where a connection is to go, in its canonical spelling. It has a name or an address.
type Target struct {
	Name string
	Addr netip.Addr
	Port uint16
}

// These errors do not quote the host, since a box may have put anything there.
var (
	errName    = errors.New("a host's name is made of ASCII letters, digits, dashes and dots")
	errNumeric = errors.New("an IPv4 address is written as four decimal numbers")
	errPort    = errors.New("a port is a number from 1 to 65535")
)

// ParseTarget reads host:port.
func ParseTarget(hostPort string) (Target, error) {
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return Target{}, errors.New("a target is written as host:port")
	}
	t, err := parseHost(host)
	if err != nil {
		return Target{}, err
	}
	t.Port, err = parsePort(port)
	return t, err
}

// These limits on a name and on each of its parts are those of DNS.
const (
	maxName  = 253
	maxLabel = 63
)

// parseHost reads a name or an address.
func parseHost(host string) (Target, error) {
	// Lowering the case could turn a letter beyond ASCII into one within it, and a % would name an interface.
	if strings.ContainsFunc(host, func(r rune) bool { return r > '~' || r == '%' }) {
		return Target{}, errName
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if addr, err := netip.ParseAddr(host); err == nil {
		return Target{Addr: addr.Unmap()}, nil
	}

	if len(host) > maxName {
		return Target{}, errName
	}
	labels := strings.Split(host, ".")
	for _, label := range labels {
		if !isLabel(label) {
			return Target{}, errName
		}
	}
	// Some resolvers and proxies take 0x7f.1 or 2130706433 for an address.
	last := labels[len(labels)-1]
	if strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x") {
		return Target{}, errNumeric
	}
	return Target{Name: host}, nil
}

func isLabel(label string) bool {
	if label == "" || len(label) > maxLabel || label[0] == '-' {
		return false
	}
	return strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errPort
	}
	return uint16(port), nil
}

// Host returns the name or the address.
func (t Target) Host() string {
	if t.Name == "" {
		return t.Addr.String()
	}
	return t.Name
}

func (t Target) String() string { return net.JoinHostPort(t.Host(), strconv.Itoa(int(t.Port))) }
