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

// From RFC 1928 and RFC 1929.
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
)

// socksReader keeps its first error, and reads zeros after it.
type socksReader struct {
	from *bufio.Reader
	err  error
}

func (r *socksReader) take(count byte) []byte {
	data := make([]byte, count)
	if r.err == nil {
		_, r.err = io.ReadFull(r.from, data)
	}
	return data
}

// counted reads a length, and that many bytes.
func (r *socksReader) counted() []byte { return r.take(r.take(1)[0]) }

func (p *Proxy) serveSOCKS(client *buffered) {
	r := &socksReader{from: client.reader}
	if !p.greetSOCKS(r, client) {
		return
	}
	reply := func(code byte) error {
		_, err := client.Write([]byte{socksVersion, code, 0, addressIPv4, 0, 0, 0, 0, 0, 0})
		return err
	}
	head := r.take(4)
	var addr netip.Addr
	var host string
	switch head[3] {
	case addressIPv4:
		addr, _ = netip.AddrFromSlice(r.take(4))
	case addressIPv6:
		addr, _ = netip.AddrFromSlice(r.take(16))
	case addressName:
		host = string(r.counted())
	}
	if addr.IsValid() {
		host = addr.String()
	}
	target, err := netrule.ParseTarget(net.JoinHostPort(host, strconv.Itoa(int(binary.BigEndian.Uint16(r.take(2))))))
	switch {
	case r.err != nil:
	case head[0] != socksVersion || head[1] != commandConnect:
		_ = reply(replyUnsupported)
	case err != nil:
		p.logUnreadable(err)
		_ = reply(replyNotAllowed)
	default:
		p.tunnel(client, target, func(err error) error {
			if _, refused := errors.AsType[*Refusal](err); refused {
				return reply(replyNotAllowed)
			} else if err != nil {
				return reply(replyUnreachable)
			}
			return reply(replySucceeded)
		})
	}
}

func (p *Proxy) greetSOCKS(r *socksReader, client *buffered) bool {
	r.take(1)
	offered, method := r.counted(), byte(methodNoneUsable)
	if slices.Contains(offered, methodNone) && p.admits(client.from, "") {
		method = methodNone
	} else if slices.Contains(offered, methodPassword) {
		method = methodPassword
	}
	if _, err := client.Write([]byte{socksVersion, method}); err != nil || method != methodPassword {
		return err == nil && method == methodNone
	}
	r.take(1)
	r.counted()
	status := byte(1)
	if p.admits(client.from, string(r.counted())) {
		status = 0
	}
	_, err := client.Write([]byte{1, status})
	return err == nil && status == 0
}
