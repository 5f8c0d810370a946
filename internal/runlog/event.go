// Package runlog keeps a bounded log of each run, with no secret in it.
//
// A project's log is a folder with a file for each run, and each line of that is an [Event] in JSON. It is not a
// record of package store, because it grows line by line while other processes follow it, and a run that is killed
// has to leave what it had written.
package runlog

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

// formatVersion is in each run's first event.
const formatVersion = 1

// Kind says what happened.
type Kind string

// The start and the end of a run, and what happens to its work.
const (
	Started Kind = "start"
	Exited  Kind = "exit"
	// Held means that the guard has taken a file for review.
	Held   Kind = "held"
	Undone Kind = "undone"
	Redone Kind = "redone"
)

// The events of a box's network.
const (
	// Asked means that a connection waits for the user's answer.
	Asked Kind = "asked"
	// Allowed means that a connection may go ahead.
	Allowed Kind = "allowed"
	Refused Kind = "refused"
	// Failed means that a connection was allowed, but its host's name did not resolve.
	Failed Kind = "failed"
	Closed Kind = "closed"
	// Ruled means that the user has allowed or denied a host.
	Ruled Kind = "rule"
	// Forwarded means that a port of the box can now be reached on the host.
	Forwarded Kind = "forwarded"
	// Released means that a port is no longer forwarded.
	Released Kind = "released"
	// PortTaken means that a port cannot be forwarded, because it is in use on the host.
	PortTaken Kind = "port-taken"
)

// What is done for a box on the host.
const (
	// Requested means that a request for anything but a connection waits for the user's answer.
	Requested Kind = "request"
	Granted   Kind = "granted"
	Denied    Kind = "denied"
	// Browsed means that the box has had a page opened in the user's browser.
	Browsed Kind = "browser"
	// Visited means that the user has opened a shell in the box.
	Visited Kind = "shell"
	// Fetched and Pushed mean that the box's git has reached a remote through the host.
	Fetched Kind = "fetch"
	Pushed  Kind = "push"
)

// Event is one line of the log, and of `log --json`.
type Event struct {
	Run     string    `json:"run"`
	Time    time.Time `json:"time"`
	Kind    Kind      `json:"event"`
	Version int       `json:"version,omitempty"`

	// The fields from here to Sealed describe the start of a run.

	Project string `json:"project,omitempty"`
	// RawProject repeats Project if that is not UTF-8, which a JSON string cannot carry. Use Root to read either.
	RawProject []byte `json:"project_bytes,omitempty"`
	Command    string `json:"command,omitempty"`
	Branch     string `json:"branch,omitempty"`
	Gate       string `json:"gate,omitempty"`
	// Access is "writable", "read-only" or "draft".
	Access  string `json:"access,omitempty"`
	Draft   string `json:"draft,omitempty"`
	Machine string `json:"machine,omitempty"`
	// Wall is empty for the usual one.
	Wall       string   `json:"wall,omitempty"`
	Checkpoint string   `json:"checkpoint,omitempty"`
	Network    string   `json:"network,omitempty"`
	Keys       []string `json:"keys,omitempty"`
	Sealed     []string `json:"sealed,omitempty"`

	// The fields from here to Received describe what happens during a run.

	// Subject says what a request, a fetch or a push is about.
	Subject string `json:"subject,omitempty"`
	Host    string `json:"host,omitempty"`
	// Program names the program that has connected. A box can forge it.
	Program string `json:"program,omitempty"`
	Port    uint16 `json:"port,omitempty"`
	Path    string `json:"path,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// Fix is what to give `boxenv net allow` to let a refused connection through.
	Fix string `json:"fix,omitempty"`
	// DenyRule is the rule that has refused a connection, if one has.
	DenyRule string `json:"deny_rule,omitempty"`
	// DenyIsLive reports that the user added DenyRule during the run, so that it can be taken back during the run.
	DenyIsLive bool `json:"deny_is_live,omitempty"`
	// AskedHost is the host that a granted or denied request was for. It is empty for any other kind of request.
	AskedHost string `json:"asked_host,omitempty"`
	// Allows reports that the rule of a Ruled event allows its Host. Otherwise it denies it.
	Allows   bool  `json:"allows,omitempty"`
	Sent     int64 `json:"sent,omitempty"`
	Received int64 `json:"received,omitempty"`

	// The rest describe the end of a run.

	Status  *int   `json:"status,omitempty"`
	Changed string `json:"changed,omitempty"`
	// Dropped counts the events that the size limit kept out.
	Dropped int `json:"dropped,omitempty"`
}

// Root returns the path of the work tree in which the run started.
func (e Event) Root() string {
	if len(e.RawProject) > 0 {
		return string(e.RawProject)
	}
	return e.Project
}

func (e *Event) setRoot(root string) {
	e.Project = root
	e.RawProject = nil
	if !utf8.ValidString(root) {
		e.RawProject = []byte(root)
	}
}

// How says in words which access a started run has, in which draft, and where.
func (e Event) How() string {
	words := strings.Fields(e.Access + " " + e.Draft + " " + Place(e.Machine, e.Wall))
	return strings.Join(words, " ")
}

// Place says in words where a command runs. It is empty for an ordinary box.
func Place(machine, wall string) string {
	switch {
	case machine != "":
		return "on " + machine
	case wall != "":
		return "under gVisor"
	default:
		return ""
	}
}

// maxCommandWords is how many words of a command line are logged at most.
const maxCommandWords = 3

// plainWord matches a subcommand or a flag's name. It is compiled on first use, to keep it out of every start-up.
var plainWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^-{0,2}[a-z][a-z-]{0,15}$`)
})

// Command describes a command line. Any argument may be a secret or a prompt, so it keeps only the plain words up to
// the first flag, as in "npm run dev".
func Command(args []string) string {
	words := []string{filepath.Base(args[0])}
	for _, arg := range args[1:] {
		followsFlag := strings.HasPrefix(words[len(words)-1], "-")
		if followsFlag || len(words) == maxCommandWords || !plainWord().MatchString(arg) {
			return strings.Join(words, " ") + " …"
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}
