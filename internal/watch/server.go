// Package watch serves one page that shows every run, and acts on them through a session, as the commands do.
//
// An open box shares the loopback that it listens on, and a box wrote most of
// what it shows. So every request needs the secret, and all text stays text.
package watch

import (
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"boxenv/internal/project"
)

//go:embed page
var page embed.FS

const (
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
	ticketLife = time.Minute
)

// Server is the page at one address.
type Server struct {
	host           string
	secret, ticket string
	started        time.Time
	ticketUsed     atomic.Bool
	runs           *runs
	routes         http.Handler
}

// New returns the page for host, an address and port.
func New(dirs project.Dirs, host string) *Server {
	s := &Server{host: host, secret: rand.Text(), ticket: rand.Text(), started: time.Now(), runs: &runs{dirs: dirs, all: map[string]*run{}}}
	files, _ := fs.Sub(page, "page") // It is embedded.
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(files))
	routes.HandleFunc("GET /runs", func(w http.ResponseWriter, _ *http.Request) { reply(w, s.runs.list()) })
	routes.HandleFunc("GET /runs/{id}", s.withRun(func(w http.ResponseWriter, _ *http.Request, d detail) { reply(w, d) }))
	routes.HandleFunc("GET /runs/{id}/{view}", s.withRun(view))
	routes.HandleFunc("POST /runs/{id}/{action}", s.withRun(act))
	s.routes = http.StripPrefix("/"+s.secret, routes)
	return s
}

// URL holds the secret.
func (s *Server) URL() string { return "http://" + s.host + "/" + s.secret + "/" }

// Ticket leads to URL once, and soon. It is for a browser's command line, which other users can read.
func (s *Server) Ticket() string { return "http://" + s.host + "/" + s.ticket }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin", "Cache-Control": "no-store",
		"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
	} {
		w.Header().Set(name, value)
	}
	given, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	is := func(secret string) bool { return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1 }
	origin := r.Header.Get("Origin")
	switch {
	case r.Host != s.host, origin != "http://"+s.host && (origin != "" || r.Method != http.MethodGet),
		!slices.Contains([]string{"", "none", "same-origin"}, r.Header.Get("Sec-Fetch-Site")):
		http.Error(w, "This page answers only at its own address, and only to itself.", http.StatusForbidden)
	case is(s.secret) && r.URL.Path != "/"+s.secret:
		s.routes.ServeHTTP(w, r)
	case is(s.secret), is(s.ticket) && time.Since(s.started) < ticketLife && !s.ticketUsed.Swap(true):
		http.Redirect(w, r, s.URL(), http.StatusSeeOther)
	default:
		http.Error(w, "Open the whole address that `boxenv watch` printed.", http.StatusForbidden)
	}
}

func (s *Server) withRun(handle func(http.ResponseWriter, *http.Request, detail)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if d, ok := s.runs.detail(r.PathValue("id")); ok {
			handle(w, r, d)
		} else {
			http.Error(w, "This run is no longer in the log.", http.StatusNotFound)
		}
	}
}

func reply[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // The page asks again.
}
