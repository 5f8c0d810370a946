package e2e

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/websocket"

	"boxenv/internal/e2e/mockapi"
	"boxenv/internal/network/netrule"
	"boxenv/internal/network/proxy"
	"boxenv/internal/runlog"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sealedSite serves handler at bench.test, and returns ways to connect to it straight and through a proxy with a sealed
// key.
func sealedSite(t *testing.T, handler http.Handler) (direct, sealed func() net.Conn) {
	t.Helper()
	ca, config, err := mockapi.Certify("bench.test")
	if err != nil {
		t.Fatal(err)
	}
	site, front := must(tls.Listen("tcp", "203.0.113.15:0", config)), must(net.Listen("tcp", "127.0.0.1:0"))
	target, roots := fmt.Sprint("bench.test:", site.Addr().(*net.TCPAddr).Port), x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	p := must(proxy.New(proxy.Config{
		Rules: netrule.Rules{Mode: netrule.Public}, Roots: roots.Clone(), Resolve: net.DefaultResolver.LookupNetIP,
		Seals: []proxy.Seal{{Placeholder: "placeholder", Value: "made-up-secret",
			Hosts: []netrule.Rule{must(netrule.Parse(target, ""))}}},
		Upstream: func(*url.URL) (*url.URL, error) { return nil, nil }, Log: func(runlog.Event) {},
	}))
	roots.AppendCertsFromPEM(p.Authority())
	go func() { _ = http.Serve(site, handler) }()
	go p.Serve(front, nil)
	t.Cleanup(func() { _, _ = site.Close(), front.Close(); p.Close() })
	secure := func(conn net.Conn) net.Conn {
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		return named{tls.Client(conn, &tls.Config{RootCAs: roots, ServerName: "bench.test"}), target}
	}
	return func() net.Conn { return secure(must(net.Dial("tcp", target))) }, func() net.Conn {
		conn := must(net.Dial("tcp", front.Addr().String()))
		return secure(must(conn, proxy.Connect(conn, target, nil)))
	}
}

// named is a connection, and the host that its requests have to name.
type named struct {
	net.Conn

	host string
}

func get(conn net.Conn) *http.Response {
	fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: %s\r\nAuthorization: placeholder\r\n\r\n", conn.(named).host)
	answers := bufio.NewReader(conn)
	response := must(http.ReadResponse(answers, nil))
	for response.StatusCode < 200 {
		hint := response.Header.Get("Link")
		response = must(http.ReadResponse(answers, nil))
		response.Header.Set("Hint", hint)
	}
	return response
}

// events sends an event each time that next is signalled.
func events(next chan bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for http.NewResponseController(w).Flush() == nil && <-next {
			fmt.Fprintf(w, "data: %s %s\n", r.Header.Get("Authorization"), strings.Repeat("word ", 20))
		}
	}
}

func TestSealedStreamsAreNotBuffered(t *testing.T) {
	next := make(chan bool)
	_, sealed := sealedSite(t, events(next))
	response := get(sealed())
	defer response.Body.Close()
	defer close(next)
	lines := bufio.NewReader(response.Body)
	for range 3 {
		next <- true
		if line := must(lines.ReadString('\n')); !strings.HasPrefix(line, "data: ************** word") {
			t.Errorf("got %q", line)
		}
	}
}

func TestSealedWebSocket(t *testing.T) {
	_, sealed := sealedSite(t, websocket.Handler(func(ws *websocket.Conn) {
		for message := ""; websocket.Message.Receive(ws, &message) == nil; {
			_ = websocket.Message.Send(ws, ws.Request().Header.Get("Authorization")+" "+message)
		}
	}))
	conn := sealed()
	config := must(websocket.NewConfig("wss://"+conn.(named).host, "https://bench.test"))
	config.Header.Set("Authorization", "placeholder")
	ws := must(websocket.NewClient(config, conn))
	defer ws.Close()
	for _, message := range []string{"one", "it ends as the key starts: made-up"} {
		var got string
		if err := must(websocket.Message.Receive, websocket.Message.Send(ws, message))(ws, &got); err != nil ||
			got != "************** "+message {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestEarlyHintsAndTrailersAreMasked(t *testing.T) {
	_, sealed := sealedSite(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Link", r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Trailer", "Late")
		_, _ = io.WriteString(w, "body")
		w.Header().Set("Late", r.Header.Get("Authorization"))
	}))
	response := get(sealed())
	defer response.Body.Close()
	must(io.ReadAll(response.Body))
	if got := response.Header.Get("Hint") + response.Trailer.Get("Late"); got != strings.Repeat("*", 28) {
		t.Errorf("got %q", got)
	}
}

// crowd is a box's worst behaviour. It keeps its connections open until .git/go-STAGE exists.
const crowd = `
import os, resource, socket, time
resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
def connect(data):
    s = socket.create_connection(("127.0.0.1", 61080))
    s.sendall(data)
    return s
def hold(stage):
    open(".git/" + stage + ".txt", "w").close()
    while not os.path.exists(".git/go-" + stage): time.sleep(0.05)
tunnel = b"CONNECT bench.test:7200 HTTP/1.1\r\n\r\n"
all = [connect(tunnel) for _ in range(1000)]
assert [s for s in all if not s.recv(4096).startswith(b"HTTP/1.1 200")] == []
all += [connect(b"") for _ in range(2000)]
hold("stalled")
for s in all: s.close()
all = [connect(b"GET http://bench.test/ HTTP/1.1\r\nX: " + b"x" * 60000) for _ in range(1000)]
hold("oversized")
for s in all: s.close()
all = [socket.create_connection(("bench.test", 7200)) for _ in range(1000)]
assert [s for s in all if not s.recv(1)] == []
server = socket.socket(type=socket.SOCK_DGRAM)
for i in range(30000):
    server.sendto(b"ab\1\0\0\1\0\0\0\0\0\0\x3c%060d" % i + (b"\x3c" + b"x" * 60) * 2 + b"\4test\0\0\1\0\1", ("127.0.0.1", 53))
    if i >= 50: server.recv(512)
hold("direct")
for s in all: s.close()
assert connect(tunnel).recv(4096).startswith(b"HTTP/1.1 200")
`

func TestACrowdOfClientsIsBounded(t *testing.T) {
	once(t)
	listener := must(net.Listen("tcp", "203.0.113.15:7200"))
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.(*net.TCPConn).SetWriteBuffer(16 << 10)
			go func() {
				_, _ = conn.Write(make([]byte, 256<<10)) // The box never reads it.
				_, _ = io.Copy(io.Discard, conn)
				conn.Close()
			}()
		}
	}()
	_, output := shell(t, makeProject+`project app
		boxenv config set net.mode allowlist; boxenv config add net.allow bench.test; boxenv config set net.ask true
		boxenv run -- python3 -c '`+crowd+`' & run=$!
		for stage in stalled oversized direct; do
			until [ -e .git/$stage.txt ]; do kill -0 $run; sleep 0.05; done
			sleep 0.5; echo $(ls /proc/$run/fd | wc -l) $(awk '/VmHWM/ { print $2 }' /proc/$run/status)
			touch .git/go-$stage; echo 5 >/proc/$run/clear_refs
		done
		wait $run`)
	for line := range strings.Lines(string(output)) {
		var descriptors, kilobytes int
		must(fmt.Sscan(line, &descriptors, &kilobytes))
		if descriptors > 2100 || kilobytes > 60<<10 {
			t.Errorf("boxenv holds %d descriptors and %d KiB", descriptors, kilobytes)
		}
		t.Log(descriptors, "descriptors and", kilobytes, "KiB")
	}
}

// TestBenchSealedEvent is a benchmark.
func TestBenchSealedEvent(t *testing.T) {
	if *benchRows != "all" || os.Getuid() == 0 {
		t.Skip("run by `make bench`")
	}
	once(t)
	for i, name := range []string{"direct", "sealed"} {
		next := make(chan bool)
		direct, sealed := sealedSite(t, events(next))
		response := get([]func() net.Conn{direct, sealed}[i]())
		lines := bufio.NewReader(response.Body)
		var times []time.Duration
		for range 2000 {
			time.Sleep(200 * time.Microsecond)
			start := time.Now()
			next <- true
			must(lines.ReadString('\n'))
			times = append(times, time.Since(start))
		}
		close(next)
		response.Body.Close()
		slices.Sort(times)
		fmt.Printf("a streamed event, %s: median %v, 99th percentile %v\n", name, times[1000], times[1980])
	}
}
