package proxy

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"boxenv/internal/network/netrule"
	"boxenv/internal/runlog"
)

// closedProxy allows nothing, so these tests never dial. Those that do are in internal/e2e.
func closedProxy(t *testing.T, config Config) *Proxy {
	t.Helper()
	config.Rules.Mode, config.Tell = netrule.Allowlist, func(net.Addr, string) {}
	config.Log = func(e runlog.Event) {
		if e.Kind == runlog.Allowed {
			t.Errorf("allowed %s", e.Host)
		}
	}
	config.Upstream = func(*url.URL) (*url.URL, error) { return nil, nil }
	if config.Resolve == nil {
		config.Resolve = func(_ context.Context, _, name string) ([]netip.Addr, error) {
			t.Errorf("resolved %s, which is not allowed", name)
			return nil, nil
		}
	}
	p, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// ask sends input and then stalls. It returns all that the proxy says before it hangs up.
func ask(p *Proxy, input string) string {
	client, server := net.Pipe()
	done := make(chan struct{})
	go func() {
		p.handle(server, nil)
		server.Close()
		close(done)
	}()
	go func() { _, _ = io.WriteString(client, input) }()
	said, _ := io.ReadAll(client)
	<-done
	return string(said)
}

func TestBadClientsAreDropped(t *testing.T) {
	huge := "X: " + strings.Repeat("x", 1<<20) + "\r\n\r\n"
	for input, want := range map[string]string{
		"": "", "CONNECT a.test:1 HTTP/1.1\r\n": "", "GET http://a.test/ HTTP/1.1\r\nHost": "", "\x05\x01": "",
		"CONNECT a.test:1 HTTP/1.1\r\n" + huge:                 "HTTP/1.1 431",
		"GET http://a.test/ HTTP/1.1\r\n" + huge:               "HTTP/1.1 431",
		"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n":               "HTTP/1.1 400",
		"\x05\x01\x00\x05\x03\x00\x01\x00\x00\x00\x00\x00\x35": "\x05\x00\x05\x07", // UDP
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			if said := ask(closedProxy(t, Config{}), input); !strings.HasPrefix(said, want) ||
				time.Since(start) > headerTimeout+time.Second {
				t.Errorf("%.40q: got %.60q after %v", input, said, time.Since(start))
			}
		})
	}
}

func TestAnUnansweredHostWaitsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, start := closedProxy(t, Config{Ask: func(context.Context, netrule.Target, string) error {
			time.Sleep(time.Minute)
			return errors.New("the user did not answer")
		}}), time.Now()
		for range 2 {
			if said := ask(p, "CONNECT a.test:443 HTTP/1.1\r\n\r\n"); !strings.Contains(said, "did not answer") ||
				time.Since(start) != time.Minute {
				t.Errorf("got %q after %v", said, time.Since(start))
			}
		}
	})
}

func TestAnAllowedNameIsResolvedOnce(t *testing.T) {
	rule, _ := netrule.Parse("a.test", "a test")
	lookups := 0
	p := closedProxy(t, Config{Rules: netrule.Rules{Allow: []netrule.Rule{rule}},
		Resolve: func(context.Context, string, string) ([]netip.Addr, error) {
			lookups++
			return []netip.Addr{netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("203.0.113.1")}, nil
		}})
	s := &flow{proxy: p, ctx: t.Context(), target: netrule.Target{Name: "a.test", Port: 443}}
	if verdict, err := s.judge("https"); err != nil || !verdict.Allowed || lookups != 1 || len(s.addrs) != 1 ||
		s.addrs[0].IsPrivate() {
		t.Errorf("got %+v, %v, with %v to dial after %d lookups", verdict, err, s.addrs, lookups)
	}
}

// FuzzClient exercises the parsers of SOCKS5, CONNECT and plain HTTP.
func FuzzClient(f *testing.F) {
	for _, seed := range []string{
		"CONNECT a.test:443 HTTP/1.1\r\nProxy-Authorization: Basic eDp5\r\n\r\n",
		"POST http://a.test/ HTTP/1.1\r\nHost: b\r\nContent-Length: 1\r\n\r\nx",
		"\x05\x01\x00\x05\x01\x00\x03\x06a.test\x01\xbb",
		"\x05\x01\x02\x01\x01x\x01y\x05\x01\x00\x04" + strings.Repeat("\x01", 18),
	} {
		f.Add(seed, "")
		f.Add(seed, "y")
	}
	f.Fuzz(func(t *testing.T, input, password string) {
		synctest.Test(t, func(t *testing.T) {
			if said := ask(closedProxy(t, Config{Password: password}), input); strings.HasPrefix(said, "HTTP/1.1 2") {
				t.Errorf("got %q", said)
			}
		})
	})
}

const secret = "made-made-up-secret"

func masked() (s secrets) {
	s.add(secret)
	return s
}

func TestASecretIsMaskedHoweverItIsSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var text string
		for range random.IntN(6) {
			text += []string{secret, secret[:random.IntN(len(secret))], "x",
				strings.Repeat("y", maxPiece-5)}[random.IntN(4)]
		}
		want := strings.ReplaceAll(text, secret, strings.Repeat("*", len(secret)))
		var parts []io.Reader
		var message []byte
		for rest, head := text, byte(1); ; head = 0 {
			size := random.IntN(len(rest) + 1)
			if size == len(rest) {
				head |= finalBit
			}
			parts, message = append(parts, strings.NewReader(rest[:size])),
				appendFrame(message, head, []byte(rest[:size]))
			rest = rest[size:]
			if head&finalBit != 0 {
				break
			}
		}
		if got, _ := io.ReadAll(masked().stream(io.MultiReader(parts...), func() {})); string(got) != want {
			t.Fatalf("a body of %.80q became %.80q", text, got)
		}
		// The error stands for a server that says no more: the whole message must have come out before it.
		framed, _ := io.ReadAll(masked().frames(io.MultiReader(bytes.NewReader(message),
			iotest.ErrReader(io.ErrNoProgress))))
		if got := payloads(framed); got != want {
			t.Fatalf("a message of %.80q became %.80q", text, got)
		}
	}
}

// payloads joins the data frames in a stream, with a line end between messages.
func payloads(frames []byte) string {
	var all strings.Builder
	f := newFramer(bytes.NewReader(frames), nil)
	for ended := false; f.readHead() == nil; {
		to := io.Discard
		if f.head&controlBit == 0 {
			to = &all
			if ended {
				all.WriteString("\n")
			}
			ended = f.head&finalBit != 0
		}
		_, _ = io.CopyN(to, f.from, int64(f.left))
	}
	return all.String()
}

func FuzzFrames(f *testing.F) {
	f.Add(appendFrame(appendFrame(nil, 1, []byte(secret[:5])), finalBit, []byte(secret[5:])))
	f.Fuzz(func(t *testing.T, input []byte) {
		if output, _ := io.ReadAll(masked().frames(bytes.NewReader(input))); strings.Contains(payloads(output),
			secret) {
			t.Errorf("%q became %q", input, output)
		}
	})
}

func FuzzUnseal(f *testing.F) {
	f.Add("Authorization", basicAuth("me:placeholder"))
	f.Add("User-Agent", "placeholder")
	f.Fuzz(func(t *testing.T, name, value string) {
		seals := []Seal{{Placeholder: "placeholder", Value: secret}}
		e, header := newExchange(seals, seals), map[string][]string{name: {value}}
		e.unseal(header)
		e.secrets.maskHeader(header) // As if the server had echoed it.
		echo := strings.Join(header[name], "")
		if credentials, _ := credentialsIn(echo); strings.Contains(echo+" "+credentials, secret) &&
			!strings.Contains(value, "\n") {
			t.Errorf("%s: %q came back as %q", name, value, echo)
		}
	})
}

// FuzzMessages exercises the parser of a gRPC stream.
func FuzzMessages(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x14x"+secret+"\x00\x00\x00\x00\x00\x01\x00\x00\x00\x01z"), uint8(3))
	f.Fuzz(func(t *testing.T, input []byte, split uint8) {
		at := min(int(split), len(input))
		output, _ := io.ReadAll(masked().messages(io.MultiReader(bytes.NewReader(input[:at]),
			bytes.NewReader(input[at:])), func() {}))
		for rest := output; len(rest) >= 5; {
			end := min(len(rest), 5+int(binary.BigEndian.Uint32(rest[1:])))
			if rest[0] != 0 || bytes.Contains(rest[5:end], []byte(secret)) {
				t.Fatalf("%q became %q", input, output)
			}
			rest = rest[end:]
		}
	})
}
