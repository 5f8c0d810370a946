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
	"net/url"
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
	board          *board
	routes         http.Handler
}

// New returns the page for host, an address and port.
func New(dirs project.Dirs, host string) *Server {
	s := &Server{host: host, secret: rand.Text(), ticket: rand.Text(), started: time.Now(), board: &board{dirs: dirs}}
	files, _ := fs.Sub(page, "page") // It is embedded.
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(files))
	routes.HandleFunc("GET /runs", func(w http.ResponseWriter, _ *http.Request) { reply(w, s.board.overview()) })
	routes.HandleFunc("GET /runs/{id}", s.serveRun)
	for path, serve := range map[string]http.HandlerFunc{"/runs/{id}/{verb}": s.serveRun, "/places/{id}/{verb}": s.servePlace} {
		routes.HandleFunc("GET "+path, serve)
		routes.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
			s.board.expire() // An action neither goes by what was kept, nor is missing from the next list.
			defer s.board.expire()
			serve(w, r)
		})
	}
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
	switch {
	case !fromItself(r):
		http.Error(w, "This page answers only at a loopback address, and only to itself.", http.StatusForbidden)
	case is(s.secret) && r.URL.Path != "/"+s.secret:
		s.routes.ServeHTTP(w, r)
	case is(s.secret), is(s.ticket) && time.Since(s.started) < ticketLife && !s.ticketUsed.Swap(true):
		http.Redirect(w, r, "/"+s.secret+"/", http.StatusSeeOther)
	case is(s.ticket):
		http.Error(w, "This link works only once, and for a minute. Open the address that `boxenv watch` printed.", http.StatusForbidden)
	default:
		http.Error(w, "This address is incomplete, or is that of an earlier `boxenv watch`. Open the one that it printed this time.", http.StatusForbidden)
	}
}

// fromItself reports a request that the user or the page has made, under a name that nobody else can point here.
// Any port will do, since `ssh -L` may have given it another.
func fromItself(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, (&url.URL{Host: r.Host}).Hostname()) &&
		(origin == "http://"+r.Host || origin == "" && r.Method == http.MethodGet) &&
		slices.Contains([]string{"", "none", "same-origin"}, r.Header.Get("Sec-Fetch-Site"))
}

func (s *Server) serveRun(w http.ResponseWriter, r *http.Request) {
	switch d, ok := s.board.detail(r.PathValue("id")); {
	case !ok:
		http.Error(w, "This run is no longer in the log.", http.StatusNotFound)
	case r.PathValue("verb") == "":
		reply(w, d)
	default:
		s.perform(w, r, d.state, d.Start.Root(), func(c call) error { return c.onRun(d) })
	}
}

func (s *Server) servePlace(w http.ResponseWriter, r *http.Request) {
	if p, ok := s.board.place(r.PathValue("id")); ok {
		s.perform(w, r, p.state, p.root, call.onPlace)
	} else {
		http.Error(w, "That no longer waits.", http.StatusNotFound)
	}
}

func reply[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // The page asks again.
}
