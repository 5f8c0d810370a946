package link

import (
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
)

// This file reads /proc/net, which containers have even where they refuse netlink.

// These are states of a TCP socket, as /proc/net/tcp writes them.
const (
	established = "01"
	listening   = "0A"
)

// tcpSocket is a line of /proc/net/tcp.
type tcpSocket struct {
	localPort, remotePort uint16
}

// ownSockets returns this user's TCP sockets that are in a state.
func ownSockets(state string) []tcpSocket {
	const localColumn, remoteColumn, stateColumn, userColumn = 1, 2, 3, 7
	user := strconv.Itoa(os.Getuid())

	var sockets []tcpSocket
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		// The second table is missing where IPv6 is turned off.
		table, _ := os.ReadFile(name)

		for line := range strings.Lines(string(table)) {
			fields := strings.Fields(line)
			if len(fields) <= userColumn || fields[stateColumn] != state || fields[userColumn] != user {
				continue
			}
			sockets = append(sockets, tcpSocket{
				localPort:  portOf(fields[localColumn]),
				remotePort: portOf(fields[remoteColumn]),
			})
		}
	}
	return sockets
}

// portOf returns the port of an address as the kernel writes it, such as 0100007F:1F90.
func portOf(address string) uint16 {
	_, hex, _ := strings.Cut(address, ":")
	port, _ := strconv.ParseUint(hex, 16, 16)
	return uint16(port)
}

// listeningPorts returns the ports of this user's servers, in order.
func listeningPorts() []uint16 {
	var ports []uint16
	for _, socket := range ownSockets(listening) {
		ports = append(ports, socket.localPort)
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// comesFromThisUser reports whether a connection that was accepted on the loopback was made by this user. Another
// user of the machine must not get through, since the proxy would add the sealed keys to their requests.
func comesFromThisUser(conn net.Conn) bool {
	client, isTCP := conn.RemoteAddr().(*net.TCPAddr)
	if !isTCP {
		return true // It has come through a Unix socket, which lies in a private folder.
	}

	// Sockets are matched by their ports alone. From another loopback address, a stranger could reuse a port of ours.
	if !client.IP.Equal(net.IPv4(127, 0, 0, 1)) && !client.IP.Equal(net.IPv6loopback) {
		return false
	}
	server := conn.LocalAddr().(*net.TCPAddr)
	clientsSocket := tcpSocket{localPort: uint16(client.Port), remotePort: uint16(server.Port)}
	return slices.Contains(ownSockets(established), clientsSocket)
}
