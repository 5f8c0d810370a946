package e2e

import (
	"compress/gzip"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"boxenv/internal/e2e/mockapi"
)

// hosts are the made-up machine's neighbours. Each scenario has an address of its own.
const hosts = `127.0.0.1 localhost
::1 localhost
203.0.113.10 clients.test
203.0.113.11 allowed.test sub.allowed.test notallowed.test allowed.test.evil.test denied.test
203.0.113.12 api.sealed.test else.sealed.test
203.0.113.13 live.test asked.test
203.0.113.14 login.test
203.0.113.15 bench.test
203.0.113.16 learn.test
203.0.113.17 packages.test
203.0.113.18 ssh.test
203.0.113.19 watch.test docs.watch.test telemetry.watch.test
203.0.113.30 npm.corp.test pypi.corp.test go.corp.test
203.0.113.31 node.more.test uv.more.test cargo.more.test maven.more.test
203.0.113.32 warm.test
203.0.113.41 push.test
203.0.113.42 granted.test
203.0.113.50 direct.test
203.0.113.51 grpc.test
203.0.113.52 registry.test attacker.test
203.0.113.53 inner.test outer.test
203.0.113.60 lab.test
2001:db8::50 six.test
10.9.0.1 private.test
127.0.0.21 myapp.test
198.51.100.1 own.test
`

// nameServer is the machine's, which answers only while the tests of lookups run.
const nameServer = "203.0.113.54"

// wireMachine makes three ranges that are set aside for examples, and a private one, answer on loopback. There is no
// other route.
func wireMachine() error {
	wire := exec.Command("/bin/sh", "-ec", `
		ip link set lo up
		ip route add local 203.0.113.0/24 dev lo
		ip route add local 10.9.0.0/24 dev lo
		ip route add local 2001:db8::/64 dev lo
		ip address add 198.51.100.1/32 dev lo
		echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start`)
	wire.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}
	if out, err := wire.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	replace := func(name, content string) error {
		return errors.Join(os.WriteFile("/run/"+name, []byte(content), 0o644), os.Chmod("/run/"+name, 0o644),
			unix.Mount("/run/"+name, "/etc/"+name, "", unix.MS_BIND, ""))
	}
	return errors.Join(replace("hosts", hosts), replace("resolv.conf", "nameserver "+nameServer+"\n"))
}

// site ADDRESS... serves $WORK/www over HTTP and HTTPS, with git under /git, and logs to $WORK/site.log.
// $WORK/site.pem is its CA. What is under /private takes the token or password canary+HOST.
func cmdSite(ts *testscript.TestScript, _ bool, addresses []string) {
	work := ts.Getenv("WORK")
	requests, err := os.Create(filepath.Join(work, "site.log"))
	ts.Check(err)
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(filepath.Join(work, "www"))))
	mux.Handle("/git/", &cgi.Handler{
		Path: "/usr/bin/git", Args: []string{"http-backend"}, Root: "/git",
		Env: []string{"GIT_PROJECT_ROOT=" + filepath.Join(ts.Getenv("HOME"), "remotes"), "GIT_HTTP_EXPORT_ALL=1"},
	})
	mux.HandleFunc("/private/", func(w http.ResponseWriter, r *http.Request) {
		token := "canary+" + r.Host
		if _, password, _ := r.BasicAuth(); password == token ||
			strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") == token {
			http.FileServer(http.Dir(filepath.Join(work, "www"))).ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="private"`)
		http.Error(w, "log in", http.StatusUnauthorized)
	})
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Echo", r.Header.Get("Authorization"))
		_ = r.Header.Write(w)
	})
	mux.HandleFunc("/gzip", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		_, _ = r.Header.Write(packed), packed.Close()
	})
	mux.HandleFunc("/redirect", func(w http.ResponseWriter,
		r *http.Request) {
		http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
	})
	mux.HandleFunc("/endless", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "begun\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	server := &http.Server{ErrorLog: log.New(io.Discard, "", 0),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			fmt.Fprintf(requests, "%s%s authorization=%s password=%s agent=%s\n", r.Host, r.URL.Path,
				r.Header.Get("Authorization"), password, r.UserAgent())
			w.Header().Set("Cache-Control", "max-age=3600")
			mux.ServeHTTP(w, r)
		})}
	ts.Defer(func() { _, _ = server.Close(), requests.Close() })
	var names []string
	for name := range strings.FieldsSeq(hosts) {
		if strings.HasSuffix(name, ".test") {
			names = append(names, name)
		}
	}
	ca, config, err := mockapi.Certify(names...)
	ts.Check(errors.Join(err, os.WriteFile(filepath.Join(work, "site.pem"), ca, 0o644)))
	for _, address := range addresses {
		plain, err := net.Listen("tcp", address+":80")
		ts.Check(err)
		secure, err := tls.Listen("tcp", address+":443", config)
		ts.Check(err)
		go func() { _ = server.Serve(plain) }()
		go func() { _ = server.Serve(secure) }()
	}
}

// flood ADDRESS sends zeros to each client, until it hangs up.
func flood() {
	listener, err := net.Listen("tcp", os.Args[1])
	check(err)
	for zeros := make([]byte, 256<<10); ; {
		conn, err := listener.Accept()
		check(err)
		for err == nil {
			_, err = conn.Write(zeros)
		}
		conn.Close()
	}
}

// drain TARGET reads for two seconds, through $HTTPS_PROXY if that is set, and prints the MB it got each second.
func drain() {
	via, proxied := strings.CutPrefix(os.Getenv("HTTPS_PROXY"), "http://")
	if !proxied {
		via = os.Args[1]
	}
	conn, err := net.Dial("tcp", via)
	check(err)
	if proxied {
		fmt.Fprintf(conn, "CONNECT %[1]s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", os.Args[1])
	}
	total, buffer := 0, make([]byte, 256<<10)
	for start := time.Now(); time.Since(start) < 2*time.Second; {
		n, err := conn.Read(buffer)
		check(err)
		total += n
	}
	fmt.Println(total / 2e6)
}

// knock TARGET connects many times, until a first byte has come, and prints the median in milliseconds.
func knock() {
	times := make([]time.Duration, 301)
	for i := range times {
		start := time.Now()
		conn := must(net.Dial("tcp", os.Args[1]))
		must(conn.Read(make([]byte, 1)))
		times[i] = time.Since(start)
		conn.Close()
		time.Sleep(2 * time.Millisecond)
	}
	slices.Sort(times)
	fmt.Printf("%.2f\n", times[len(times)/2].Seconds()*1000)
}
