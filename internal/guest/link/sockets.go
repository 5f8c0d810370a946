package link

import (
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
)

// This file reads /proc/net, which containers have even where they refuse netlink.

// eachSocket visits this user's TCP sockets in a state, with their two ports.
func eachSocket(state string, visit func(local, remote uint16)) {
	port := func(address string) uint16 {
		number, _ := strconv.ParseUint(address[strings.IndexByte(address, ':')+1:], 16, 16)
		return uint16(number)
	}
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(name) // IPv6 may be off.
		for line := range strings.Lines(string(table)) {
			if fields := strings.Fields(line); len(fields) > 7 && fields[3] == state && fields[7] == strconv.Itoa(os.Getuid()) {
				visit(port(fields[1]), port(fields[2]))
			}
		}
	}
}

// listening returns the ports of this user's servers.
func listening() (all []uint16) {
	eachSocket("0A", func(local, _ uint16) { all = append(all, local) })
	slices.Sort(all)
	return slices.Compact(all)
}

// isOwn reports whether a connection on the loopback comes from this user. Any other would get the use of the sealed keys.
func isOwn(conn net.Conn) (own bool) {
	client, isTCP := conn.RemoteAddr().(*net.TCPAddr)
	if !isTCP {
		return true // Its socket lies in a private folder.
	}
	server := conn.LocalAddr().(*net.TCPAddr)
	eachSocket("01", func(local, remote uint16) { own = own || int(local) == client.Port && int(remote) == server.Port })
	return own && (client.IP.Equal(net.IPv4(127, 0, 0, 1)) || client.IP.Equal(net.IPv6loopback))
}
