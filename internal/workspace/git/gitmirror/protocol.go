package gitmirror

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"boxenv/internal/workspace/git/gitfacts"
)

// This file has what fetching and pushing share of version 0 of git's protocol, which gitprotocol-pack(5) describes.
// go-git frames the packets. Its types for the messages in them cannot serve, because they know only SHA-1.

// maxRequest bounds the packets with which a box answers the list of refs.
const maxRequest = 32 << 20

var errProtocol = errors.New("the box's git has sent something unexpected")

// zeroHash returns the hash that stands for no object.
func (m *Mirror) zeroHash() string {
	if m.route.ObjectFormat() == "sha256" {
		return strings.Repeat("0", gitfacts.SHA256Digits)
	}
	return strings.Repeat("0", gitfacts.SHA1Digits)
}

// advertise lists refs and capabilities to a box, and returns the lines of its request.
// There are none if the box wants nothing more.
func (m *Mirror) advertise(box io.ReadWriter, refs []Ref, capabilities []string) ([]string, error) {
	// The capabilities follow the first ref, so an empty list gets one that is made up.
	if len(refs) == 0 {
		refs = []Ref{{Name: "capabilities^{}", Hash: m.zeroHash()}}
	}
	offered := strings.Join(capabilities, " ") + " object-format=" + m.route.ObjectFormat()

	lines := []string{refs[0].Hash + " " + refs[0].Name + "\x00" + offered + "\n"}
	for _, ref := range refs[1:] {
		lines = append(lines, ref.Hash+" "+ref.Name+"\n")
	}
	list, err := encodeLines(lines)
	if err != nil {
		return nil, err
	}
	if _, err := box.Write(list); err != nil {
		return nil, err
	}
	return readLines(io.LimitReader(box, maxRequest))
}

// encodeLines returns a packet for each line, and the flush packet that ends them.
func encodeLines(lines []string) ([]byte, error) {
	var packets bytes.Buffer
	encoder := pktline.NewEncoder(&packets)
	if err := encoder.EncodeString(lines...); err != nil {
		return nil, err
	}
	if err := encoder.Flush(); err != nil {
		return nil, err
	}
	return packets.Bytes(), nil
}

// readLines reads packets up to a flush packet, and not a byte more. It returns none if the input ends before that.
func readLines(from io.Reader) ([]string, error) {
	var lines []string
	scanner := pktline.NewScanner(from)
	for scanner.Scan() {
		isFlush := len(scanner.Bytes()) == 0
		if isFlush {
			return lines, nil
		}
		lines = append(lines, string(scanner.Bytes()))
	}
	return nil, scanner.Err()
}
