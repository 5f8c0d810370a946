package redirect

import (
	"encoding/binary"
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// This file encodes netlink messages. The libraries for that open their own socket, by entering the namespace, which
// takes privileges that boxenv lacks.

// kernelValue is a value of a fixed size that the kernel takes as it lies in memory.
type kernelValue interface {
	uint32 | unix.NlMsghdr | unix.NlAttr | unix.IfInfomsg | unix.RtMsg | unix.Nfgenmsg
}

func encode[T kernelValue](value T) []byte {
	// Append fails only for a type without a fixed size.
	data, _ := binary.Append(nil, binary.NativeEndian, value)
	return data
}

func message(kind, flags uint16, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	header := unix.NlMsghdr{Len: uint32(unix.NLMSG_HDRLEN + len(body)), Type: kind, Flags: flags | unix.NLM_F_REQUEST}
	return slices.Concat(encode(header), body)
}

func attribute(kind uint16, data []byte) []byte {
	header := unix.NlAttr{Len: uint16(unix.NLA_HDRLEN + len(data)), Type: kind}
	padding := (unix.NLA_ALIGNTO - len(data)%unix.NLA_ALIGNTO) % unix.NLA_ALIGNTO
	return slices.Concat(encode(header), data, make([]byte, padding))
}

// nest returns an attribute that contains others.
func nest(kind uint16, attributes ...[]byte) []byte {
	return attribute(kind|unix.NLA_F_NESTED, slices.Concat(attributes...))
}

var errNoAnswer = errors.New("the kernel gave no answer")

// send sends messages of which only the last asks for an acknowledgement. The kernel's first answer is then the first
// error, or says that there was none.
func (n Namespace) send(protocol int, messages []byte) error {
	socket, err := n(unix.AF_NETLINK, unix.SOCK_RAW, protocol)
	if err != nil {
		return err
	}
	defer socket.Close()
	fd := int(socket.Fd())

	// Given an address, the kernel checks the privileges of whoever sends, and not of whoever made the socket.
	if err := unix.Sendto(fd, messages, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return err
	}
	answer := make([]byte, 4096)
	size, _, err := unix.Recvfrom(fd, answer, unix.MSG_DONTWAIT)
	if err != nil {
		return errors.Join(errNoAnswer, err)
	}
	if size < unix.NLMSG_HDRLEN+4 {
		return errNoAnswer
	}

	// After its header, the answer has zero or a negated errno.
	result := int32(binary.NativeEndian.Uint32(answer[unix.NLMSG_HDRLEN:]))
	if result != 0 {
		return unix.Errno(-result)
	}
	return nil
}
