package proxy

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"slices"
	"strings"
)

// exchange is one request to a sealed host, and its response.
type exchange struct {
	// seals lists the keys that the request may use.
	seals []Seal
	// secrets is what is masked in the response.
	secrets secrets
}

// newExchange may use the keys in seals, and masks all of the project's.
func newExchange(seals, all []Seal) *exchange {
	e := &exchange{seals: seals}
	for _, seal := range all {
		e.secrets.add(seal.Value)
	}
	return e
}

// descriptiveFields lists how the names start of the fields that carry no credential, and that servers store or act on.
// A key that was put there could come back to the box by another way.
var descriptiveFields = []string{
	"Accept", "Content-", "User-Agent", "Origin", "Referer", "Range", "If-", "Forwarded", "X-Forwarded-", "Upgrade",
	"Connection",
}

func isDescriptive(field string) bool {
	return slices.ContainsFunc(descriptiveFields, func(prefix string) bool { return strings.HasPrefix(field, prefix) })
}

// unseal puts the real values into a request's header, and asks for a response that can be searched for them.
func (e *exchange) unseal(header http.Header) {
	for field, values := range header {
		if isDescriptive(field) {
			continue
		}
		for i, value := range values {
			values[i] = e.unsealValue(value)
		}
	}
	askForSearchable(header)
}

// unsealValue also finds a placeholder within the base64 of Basic credentials.
func (e *exchange) unsealValue(value string) string {
	if credentials, isBasic := credentialsIn(value); isBasic {
		if unsealed := e.replacePlaceholders(credentials); unsealed != credentials {
			return basicAuth(unsealed)
		}
	}
	return e.replacePlaceholders(value)
}

func (e *exchange) replacePlaceholders(text string) string {
	for _, seal := range e.seals {
		text = strings.ReplaceAll(text, seal.Placeholder, seal.Value)
	}
	return text
}

// askForSearchable takes out of a request the offers of encodings and protocols that the proxy cannot read.
func askForSearchable(header http.Header) {
	// A range of a compressed body cannot be decompressed.
	encoding := "identity"
	if strings.Contains(header.Get("Accept-Encoding"), "gzip") && header.Get("Range") == "" {
		encoding = "gzip"
	}
	header.Set("Accept-Encoding", encoding)
	header.Del("Sec-Websocket-Extensions")
	header.Del("Grpc-Accept-Encoding")
	if !strings.EqualFold(header.Get("Upgrade"), "websocket") {
		header.Del("Upgrade")
		header.Del("Connection")
	}
}

var errEncoded = &statusError{
	http.StatusBadGateway, "boxenv: the response is in an encoding that cannot be searched for a sealed key",
}

// roundTrip sends a request, and returns the response with every key masked.
func (e *exchange) roundTrip(transport http.RoundTripper, r *http.Request) (*http.Response, error) {
	// This hook runs before the one by which ReverseProxy passes an interim response on.
	maskInterim := &httptrace.ClientTrace{
		Got1xxResponse: func(_ int, header textproto.MIMEHeader) error {
			e.secrets.maskHeader(http.Header(header))
			return nil
		},
	}
	ctx := httptrace.WithClientTrace(r.Context(), maskInterim)
	response, err := transport.RoundTrip(r.WithContext(ctx))
	if err != nil {
		return nil, err
	}

	e.secrets.maskHeader(response.Header)
	masked, err := e.maskedBody(response)
	if err != nil {
		response.Body.Close()
		return nil, err
	}
	response.Body = masked
	return response, nil
}

// maskedBody returns what takes the place of a response's body.
func (e *exchange) maskedBody(response *http.Response) (io.ReadCloser, error) {
	if socket, upgraded := response.Body.(io.ReadWriteCloser); upgraded {
		// An extension may compress the messages.
		if response.Header.Get("Sec-Websocket-Extensions") != "" {
			return nil, errEncoded
		}
		return duplex{readCloser{e.secrets.frames(socket), socket}, socket}, nil
	}

	content, err := decompress(response)
	if err != nil {
		return nil, errEncoded
	}
	// The transport fills in the trailers, on this very response, when the body ends. Their names are there already.
	maskTrailers := func() { e.secrets.maskHeader(response.Trailer) }
	var masked io.Reader
	if isGRPC(response.Header) {
		deferStatus(response)
		masked = e.secrets.messages(content, maskTrailers)
	} else {
		masked = e.secrets.stream(content, maskTrailers)
	}
	maskTrailers()
	return readCloser{masked, response.Body}, nil
}

// decompress returns a response's content, and makes its header say that this is not compressed.
func decompress(response *http.Response) (io.Reader, error) {
	encoding := strings.ToLower(strings.Join(response.Header.Values("Content-Encoding"), ","))
	if encoding == "" || encoding == "identity" || response.Body == http.NoBody {
		return response.Body, nil
	}
	if encoding != "gzip" {
		return nil, errEncoded
	}
	response.Header.Del("Content-Encoding")
	response.Header.Del("Content-Length")
	response.ContentLength = -1
	return gzip.NewReader(response.Body)
}

type readCloser struct {
	io.Reader
	io.Closer
}
