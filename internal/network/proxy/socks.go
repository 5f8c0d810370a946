package proxy

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"boxenv/internal/network/netrule"
)

// These numbers are from RFC 1928, which defines SOCKS5, and RFC 1929, which adds passwords.
const (
	socksVersion = 5

	methodNone       = 0
	methodPassword   = 2
	methodNoneUsable = 0xff

	commandConnect = 1

	addressIPv4 = 1
	addressName = 3
	addressIPv6 = 4

	replySucceeded   = 0
	replyNotAllowed  = 2
	replyUnreachable = 4
	replyUnsupported = 7

	passwordVersion  = 1
	passwordAccepted = 0
	passwordRejected = 1
)

var (
	errSOCKSRejected    = errors.New("the client has no valid password")
	errSOCKSUnsupported = errors.New("the client wants something other than a TCP connection")
)

// serveSOCKS serves a client of SOCKS5. The connection ends after a refusal, whether or not that could be written.
func (p *Proxy) serveSOCKS(client *clientConn) {
	if err := p.greetSOCKS(client); err != nil {
		return
	}
	hostPort, err := readSOCKSRequest(client.reader)
	if errors.Is(err, errSOCKSUnsupported) {
		_ = replySOCKS(client, replyUnsupported)
		return
	}
	if err != nil {
		return
	}
	target, err := netrule.ParseTarget(hostPort)
	if err != nil {
		p.logMalformed(err)
		_ = replySOCKS(client, replyNotAllowed)
		return
	}

	p.tunnel(client, target, func(failure error) error {
		if failure == nil {
			return replySOCKS(client, replySucceeded)
		}
		if _, refused := errors.AsType[*Refusal](failure); refused {
			return replySOCKS(client, replyNotAllowed)
		}
		return replySOCKS(client, replyUnreachable)
	})
}

// greetSOCKS agrees on a method of authentication with the client, and carries it out.
func (p *Proxy) greetSOCKS(client *clientConn) error {
	// The first byte is the version, by which the client has been recognised.
	if _, err := client.reader.ReadByte(); err != nil {
		return err
	}
	offered, err := readCounted(client.reader)
	if err != nil {
		return err
	}

	var method byte = methodNoneUsable
	if slices.Contains(offered, methodNone) && p.acceptsPassword(client.from, "") {
		method = methodNone
	} else if slices.Contains(offered, methodPassword) {
		method = methodPassword
	}
	if _, err := client.Write([]byte{socksVersion, method}); err != nil {
		return err
	}
	switch method {
	case methodNone:
		return nil
	case methodPassword:
		return p.checkSOCKSPassword(client)
	}
	return errSOCKSRejected
}

func (p *Proxy) checkSOCKSPassword(client *clientConn) error {
	// The version and the user's name come first, and do not matter.
	if _, err := client.reader.ReadByte(); err != nil {
		return err
	}
	if _, err := readCounted(client.reader); err != nil {
		return err
	}
	password, err := readCounted(client.reader)
	if err != nil {
		return err
	}

	if !p.acceptsPassword(client.from, string(password)) {
		_, _ = client.Write([]byte{passwordVersion, passwordRejected})
		return errSOCKSRejected
	}
	_, err = client.Write([]byte{passwordVersion, passwordAccepted})
	return err
}

// readSOCKSRequest returns the host:port to which the client wants a connection.
func readSOCKSRequest(r *bufio.Reader) (string, error) {
	var header struct{ Version, Command, _, AddressType byte }
	if err := binary.Read(r, binary.BigEndian, &header); err != nil {
		return "", err
	}
	host, err := readSOCKSHost(r, header.AddressType)
	if err != nil {
		return "", err
	}
	var port uint16
	if err := binary.Read(r, binary.BigEndian, &port); err != nil {
		return "", err
	}
	if header.Version != socksVersion || header.Command != commandConnect {
		return "", errSOCKSUnsupported
	}
	return net.JoinHostPort(host, strconv.Itoa(int(port))), nil
}

// readSOCKSHost returns "" for an unknown type of address, which is then refused as a malformed host.
func readSOCKSHost(r *bufio.Reader, addressType byte) (string, error) {
	switch addressType {
	case addressIPv4:
		var addr [4]byte
		_, err := io.ReadFull(r, addr[:])
		return netip.AddrFrom4(addr).String(), err
	case addressIPv6:
		var addr [16]byte
		_, err := io.ReadFull(r, addr[:])
		return netip.AddrFrom16(addr).String(), err
	case addressName:
		name, err := readCounted(r)
		return string(name), err
	}
	return "", nil
}

// readCounted reads a length of one byte, and that many bytes.
func readCounted(r *bufio.Reader) ([]byte, error) {
	count, err := r.ReadByte()
	if err != nil {
		return nil, err
	}
	data := make([]byte, count)
	_, err = io.ReadFull(r, data)
	return data, err
}

// replySOCKS answers a request. The address that a reply has to name is left at zero.
func replySOCKS(client io.Writer, code byte) error {
	_, err := client.Write([]byte{socksVersion, code, 0, addressIPv4, 0, 0, 0, 0, 0, 0})
	return err
}
