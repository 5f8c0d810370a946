// Package runlog keeps a bounded log of each run, with no secret in it.
package runlog

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"
)

// formatVersion is in each run's first event.
const formatVersion = 1

// Kind says what happened.
type Kind string

// The kinds of event.
const (
	Started   Kind = "start"
	Asked     Kind = "asked"   // a host waits for the user's answer
	Allowed   Kind = "allowed" // a connection may go ahead
	Refused   Kind = "refused"
	Failed    Kind = "failed" // it was allowed, but its name did not resolve
	Closed    Kind = "closed"
	Ruled     Kind = "rule"      // the user has allowed or denied a host
	Forwarded Kind = "forwarded" // a port of the box is on the host
	Released  Kind = "released"  // and no longer is
	PortTaken Kind = "port-taken"
	Browsed   Kind = "browser"
	Visited   Kind = "shell"   // the user has opened one in the box
	Requested Kind = "request" // anything but a host waits for the user's answer
	Granted   Kind = "granted"
	Denied    Kind = "denied"
	Fetched   Kind = "fetch" // through the host
	Pushed    Kind = "push"
	Held      Kind = "held" // by the guard
	Exited    Kind = "exit"
	Undone    Kind = "undone"
	Redone    Kind = "redone"
)

// Event is one line of the log, and of `log --json`.
type Event struct {
	Run     string    `json:"run"`
	Time    time.Time `json:"time"`
	Kind    Kind      `json:"event"`
	Version int       `json:"version,omitempty"`

	Project    string   `json:"project,omitempty"`
	RawProject []byte   `json:"project_bytes,omitempty"` // if its path is not UTF-8
	Command    string   `json:"command,omitempty"`
	Branch     string   `json:"branch,omitempty"`
	Gate       string   `json:"gate,omitempty"`
	Access     string   `json:"access,omitempty"` // writable, read-only or draft
	Draft      string   `json:"draft,omitempty"`
	Machine    string   `json:"machine,omitempty"`
	Wall       string   `json:"wall,omitempty"` // if it is not the usual one
	Checkpoint string   `json:"checkpoint,omitempty"`
	Network    string   `json:"network,omitempty"`
	Keys       []string `json:"keys,omitempty"`
	Sealed     []string `json:"sealed,omitempty"`

	Subject  string `json:"subject,omitempty"` // of a request, a fetch or a push
	Host     string `json:"host,omitempty"`
	Program  string `json:"program,omitempty"` // that has connected; a box can forge it
	Port     uint16 `json:"port,omitempty"`
	Path     string `json:"path,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Fix      string `json:"fix,omitempty"` // what `boxenv net allow` would need
	Sent     int64  `json:"sent,omitempty"`
	Received int64  `json:"received,omitempty"`

	Status  *int   `json:"status,omitempty"`
	Changed string `json:"changed,omitempty"`
	Dropped int    `json:"dropped,omitempty"` // events that the size limit kept out
}

// Root returns the project's path.
func (e Event) Root() string { return cmp.Or(string(e.RawProject), e.Project) }

var plainWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-{0,2}[a-z][a-z-]{0,15}$`) })

// Command describes a command line. Any argument may be a secret or a prompt,
// so it keeps only the plain words up to the first flag, as in "npm run dev".
func Command(args []string) string {
	words := []string{filepath.Base(args[0])}
	for _, arg := range args[1:] {
		if !plainWord().MatchString(arg) || len(words) == 3 || strings.HasPrefix(words[len(words)-1], "-") {
			return strings.Join(words, " ") + " …"
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}

// Place says where a command runs, unless that is in an ordinary box.
func Place(machine, wall string) string {
	if machine != "" {
		return "on " + machine
	} else if wall != "" {
		return "under gVisor"
	}
	return ""
}

// How is a started run's access, draft and place.
func (e Event) How() string {
	return strings.Join(strings.Fields(e.Access+" "+e.Draft+" "+Place(e.Machine, e.Wall)), " ")
}
