// Package watch serves one page that shows every run, and acts on them through a session, as the commands do.
//
// The page can grant a box's requests, and a box with an open network shares the loopback on which it listens. So
// every request needs a secret that only the user has. Boxes have also written most of what the page shows, so none
// of that may ever be read as markup. server.go has both defences.
package watch

import (
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"boxenv/internal/project"
)

//go:embed page
var page embed.FS

// securityHeaders go with every response. The page may load only its own files, and no other page may embed it.
// With trusted types required and none allowed, no script can turn a string into markup.
var securityHeaders = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " +
		"img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
		"require-trusted-types-for 'script'; trusted-types 'none'",
	"X-Content-Type-Options":       "nosniff",
	"Referrer-Policy":              "same-origin",
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
}

// ticketLife is how long after the start the ticket can be used.
const ticketLife = time.Minute

// Server is the page at one address.
type Server struct {
	// address is the host and port.
	address string
	// secret is the first part of the path of everything that is served.
	secret string

	// ticket can be exchanged for the secret, once.
	ticket     string
	ticketUsed atomic.Bool
	started    time.Time

	board  *board
	routes http.Handler
}

// New returns the page for an address, which is a host and a port.
func New(dirs project.Dirs, address string) *Server {
	s := &Server{
		address: address,
		secret:  rand.Text(),
		ticket:  rand.Text(),
		started: time.Now(),
		board:   &board{dirs: dirs},
	}
	files, _ := fs.Sub(page, "page") // It fails only for a name that is not valid.

	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(files))
	routes.HandleFunc("GET /runs", s.serveOverview)
	routes.HandleFunc("GET /runs/{id}", s.serveRun)
	routes.HandleFunc("GET /runs/{id}/{verb}", s.serveRun)
	routes.HandleFunc("POST /runs/{id}/{verb}", s.withFreshBoard(s.serveRun))
	routes.HandleFunc("GET /places/{id}/{verb}", s.servePlace)
	routes.HandleFunc("POST /places/{id}/{verb}", s.withFreshBoard(s.servePlace))
	s.routes = http.StripPrefix("/"+s.secret, routes)
	return s
}

// URL returns the page's address, which contains the secret.
func (s *Server) URL() string { return "http://" + s.address + "/" + s.secret + "/" }

// Ticket returns an address that leads to URL once, and only soon after the start. It is for a browser's command
// line, which other users can read.
func (s *Server) Ticket() string { return "http://" + s.address + "/" + s.ticket }

// ServeHTTP lets a request through to the page only if it has the secret and comes from no other site.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range securityHeaders {
		w.Header().Set(name, value)
	}
	if !fromItself(r) {
		forbid(w, "This page answers only at a loopback address, and only to itself.")
		return
	}

	given, _, hasRest := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch {
	case isSecret(given, s.secret) && hasRest:
		s.routes.ServeHTTP(w, r)
	case isSecret(given, s.secret):
		// The page's own links are relative, and need the slash.
		s.redirectToPage(w, r)
	case isSecret(given, s.ticket):
		s.redeemTicket(w, r)
	default:
		forbid(w, "This address is incomplete, or is that of an earlier `boxenv watch`. "+
			"Open the one that it printed this time.")
	}
}

// isSecret compares in constant time, so that the time of a refusal does not tell how much of a guess was right.
func isSecret(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

func (s *Server) redeemTicket(w http.ResponseWriter, r *http.Request) {
	wasUsed := s.ticketUsed.Swap(true)
	if wasUsed || time.Since(s.started) >= ticketLife {
		forbid(w, "This link works only once, and for a minute. Open the address that `boxenv watch` printed.")
		return
	}
	s.redirectToPage(w, r)
}

func (s *Server) redirectToPage(w http.ResponseWriter, r *http.Request) {
	http.Redirect(w, r, "/"+s.secret+"/", http.StatusSeeOther)
}

func forbid(w http.ResponseWriter, reason string) { http.Error(w, reason, http.StatusForbidden) }

// fromItself reports whether the user or the page itself has made a request, and not some other site.
func fromItself(r *http.Request) bool {
	// Another site can point its own name at the loopback, but none of these. Any port will do, since `ssh -L` may
	// have given the page another.
	address := url.URL{Host: r.Host}
	switch address.Hostname() {
	case "127.0.0.1", "localhost", "::1":
	default:
		return false
	}

	// A browser says "none" if the user has opened the address. Other clients say nothing.
	switch r.Header.Get("Sec-Fetch-Site") {
	case "", "none", "same-origin":
	default:
		return false
	}

	// A browser names the origin of every request but a GET.
	origin := r.Header.Get("Origin")
	if origin == "" {
		return r.Method == http.MethodGet
	}
	return origin == "http://"+r.Host
}

// withFreshBoard wraps an action. It must not go by what the board remembers, and the next list must show its effect.
func (s *Server) withFreshBoard(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.board.expire()
		defer s.board.expire()
		serve(w, r)
	}
}

func (s *Server) serveOverview(w http.ResponseWriter, _ *http.Request) { reply(w, s.board.overview()) }

func (s *Server) serveRun(w http.ResponseWriter, r *http.Request) {
	d, found := s.board.detail(r.PathValue("id"))
	if !found {
		http.Error(w, "This run is no longer in the log.", http.StatusNotFound)
		return
	}
	if r.PathValue("verb") == "" {
		reply(w, d)
		return
	}

	a := newAction(r, s.board.dirs)
	err := a.onRun(d)
	reply(w, a.result.finish(err))
}

func (s *Server) servePlace(w http.ResponseWriter, r *http.Request) {
	p, found := s.board.place(r.PathValue("id"))
	if !found {
		http.Error(w, "That no longer waits.", http.StatusNotFound)
		return
	}

	a := newAction(r, s.board.dirs)
	err := a.onPlace(p)
	reply(w, a.result.finish(err))
}

// reply sends a value as JSON.
func reply[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // If the page does not get it, it asks again.
}
