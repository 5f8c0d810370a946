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

// deferStatus moves the status of a gRPC response that has no messages into its trailers. A client takes a status from
// the header only if the header ends the stream, and a proxy that passes a response on as it comes cannot mark it so.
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

// grpcPrefixSize is the size of what precedes each gRPC message: a byte that says whether it is compressed, and four
// for its length.
const grpcPrefixSize = 5

// messages masks a gRPC stream, and calls atEnd before it reports the end. It knows where each message ends, so no
// byte is kept back beyond that.
func (s secrets) messages(from io.Reader, atEnd func()) io.Reader {
	stream := &grpcStream{from: from, masker: masker{secrets: s}}
	return &chunkReader{next: stream.next, atEnd: atEnd}
}

type grpcStream struct {
	from   io.Reader
	masker masker
	// left is how much of the current message has yet to be read.
	left uint32
}

func (g *grpcStream) next(scratch []byte) ([]byte, error) {
	if g.left == 0 {
		return g.readPrefix()
	}
	wanted := min(uint64(len(scratch)), uint64(g.left))
	count, err := g.from.Read(scratch[:wanted])
	g.left -= uint32(count)
	return g.masker.push(scratch[:count], g.left == 0), err
}

func (g *grpcStream) readPrefix() ([]byte, error) {
	prefix := make([]byte, grpcPrefixSize)
	if _, err := io.ReadFull(g.from, prefix); err != nil {
		return nil, err
	}
	if isCompressed := prefix[0] != 0; isCompressed {
		return nil, errEncoded
	}
	g.left = binary.BigEndian.Uint32(prefix[1:])
	return prefix, nil
}
