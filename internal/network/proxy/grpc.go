package proxy

import (
	"encoding/binary"
	"io"
	"net/http"
	"strings"
)

func isGRPC(header http.Header) bool {
	kind, _, _ := strings.Cut(header.Get("Content-Type"), "+")
	return kind == "application/grpc"
}

// deferStatus moves the status of a gRPC response that has no messages into its trailers. Clients take it
// from the header only if that ends the stream, which a response that is passed on as it comes cannot know.
func deferStatus(response *http.Response) {
	if response.Header.Get("Grpc-Status") == "" {
		return
	}
	response.Trailer = http.Header{}
	for name, values := range response.Header {
		if !strings.HasPrefix(name, "Content-") {
			response.Trailer[name] = values
			delete(response.Header, name)
		}
	}
	response.Header.Del("Content-Length")
}

// messages masks a gRPC stream. It knows where each message ends, so nothing is held back beyond that.
func (s secrets) messages(from io.Reader, atEnd func()) io.Reader {
	m, left := &masker{secrets: s}, uint32(0)
	next := func(scratch []byte) ([]byte, error) {
		if left == 0 {
			head := make([]byte, 5)
			if _, err := io.ReadFull(from, head); err != nil {
				return nil, err
			} else if head[0] != 0 { // It is compressed.
				return nil, errEncoded
			}
			left = binary.BigEndian.Uint32(head[1:])
			return head, nil
		}
		n, err := from.Read(scratch[:min(uint64(len(scratch)), uint64(left))])
		left -= uint32(n)
		return m.push(scratch[:n], left == 0), err
	}
	return &pieces{next: func(scratch []byte) ([]byte, error) {
		piece, err := next(scratch)
		if err != nil {
			atEnd()
		}
		return piece, err
	}}
}
