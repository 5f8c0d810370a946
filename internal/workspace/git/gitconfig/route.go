package gitconfig

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
)

// Route is one URL of a remote, and what the host's git needs to reach it.
type Route struct {
	// Name is that of the remote.
	Name string
	URL  string
	// Fetch and Push say what git uses the URL for.
	Fetch, Push bool
	// Layout is the repository that has the remote.
	Layout gitdir.Layout
	// Settings are those of the repository that say how to connect and log in.
	Settings Config

	format string
	whole  bool
}

// ObjectFormat returns the repository's kind of hash, which is sha1 or sha256.
func (r Route) ObjectFormat() string { return cmp.Or(r.format, "sha1") }

// HasWholeHistory is false if the repository is a partial clone, which lacks some of its objects.
func (r Route) HasWholeHistory() bool { return r.whole }

// IsLocal reports whether the remote is a folder on this machine.
func (r Route) IsLocal() bool { return IsLocalURL(r.URL) }

// Path returns the canonical path of the remote in tree, if it is on this machine.
func (r Route) Path(tree hostfs.Tree, homes hostfs.Homes) (string, bool) {
	return LocalPath(tree, homes, r.Layout.Root, r.URL)
}

// LeadsTo reports a remote on this machine that lies in one of places, or whose way leads through one.
func (r Route) LeadsTo(tree hostfs.Tree, homes hostfs.Homes, places []string) bool {
	path := PathOfURL(homes, r.URL)
	if strings.HasPrefix(path, "~") {
		// Git may know a home that boxenv could not find.
		return true
	}

	// Git also tries the path with .git appended.
	withSuffix := strings.TrimSuffix(path, "/") + ".git"
	return LeadsThrough(tree, r.Layout.Root, path, places) || LeadsThrough(tree, r.Layout.Root, withSuffix, places)
}

// Address returns the URL's parts. One such as git@example.com:app has the scheme ssh, and a path has none.
func (r Route) Address() url.URL {
	if r.IsLocal() {
		return url.URL{}
	}

	address, err := url.Parse(r.URL)
	if err != nil || !strings.Contains(r.URL, "://") {
		return url.URL{Scheme: "ssh"}
	}
	return *address
}

// Server returns the host and port of a URL so plain that git can read it in no other way. It returns "/" for a path,
// and "" for any other URL.
func (r Route) Server() string {
	const (
		user       = `(?:\w[\w.-]*@)?`
		host       = `\w[\w.-]*`
		withScheme = `(?:https?|ssh|git)://` + user + `(` + host + `(?::\d+)?)/`
		likeSCP    = user + `(` + host + `):/?[\w~]`
		restOfPath = `[\w./~+-]*`
	)

	if r.IsLocal() {
		return "/"
	}
	plainURL := regexp.MustCompile(`\A(?:` + withScheme + `|` + likeSCP + `)` + restOfPath + `\z`)
	match := plainURL.FindStringSubmatch(r.URL)
	if match == nil {
		return ""
	}
	return cmp.Or(match[1], match[2])
}

// Target returns the URL in a form that means the same in any working folder.
func (r Route) Target() string {
	if path, isLocal := r.Path(hostfs.Tree{}, hostfs.RealHomes()); isLocal {
		return path
	}
	return r.URL
}

// String describes the route in a form that may be shown, since it has no token.
func (r Route) String() string { return r.Name + " (" + WithoutTokens(r.Target()) + ")" }
