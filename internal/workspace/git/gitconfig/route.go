package gitconfig

import (
	"net/url"
	"regexp"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/project/gitdir"
)

// Route is one URL of a remote, and what the host's git needs to reach it.
type Route struct {
	Name, URL   string
	Fetch, Push bool
	Layout      gitdir.Layout
	Settings    Config

	format string
	whole  bool // the repository has all of its history
}

// reaching are the settings that say how to reach a remote.
var reaching = []string{"credential.*", "http.*", "url.*", "ssh.*", "protocol.*", "core.sshcommand", "core.askpass", "core.gitproxy"}

// Routes lists the URLs of the remotes of the repository at layout.
func (c Config) Routes(layout gitdir.Layout) (routes []Route) {
	var settings Config
	whole := true
	for _, setting := range c {
		section, _, key := SplitKey(setting.Key)
		if whole = whole && key != "promisor"; text.Matches(reaching, section+"."+key) {
			settings = append(settings, Setting{Key: setting.Key, Value: setting.Value})
		}
	}
	for _, setting := range c {
		section, name, key := SplitKey(setting.Key)
		if section == "remote" && (key == "url" || key == "pushurl") && setting.Value != "" {
			routes = append(routes, Route{
				Name: name, URL: setting.Value, Fetch: key == "url", Push: key == "pushurl" || c.Get("remote."+name+".pushurl") == "",
				Layout: layout, Settings: settings, format: c.Get("extensions.objectformat"), whole: whole,
			})
		}
	}
	return routes
}

// ObjectFormat names the repository's kind of hash.
func (r Route) ObjectFormat() string { return r.format }

// HasWholeHistory is false for a partial clone.
func (r Route) HasWholeHistory() bool { return r.whole }

// IsLocal reports whether the remote is a folder on this machine.
func (r Route) IsLocal() bool { return IsLocalURL(r.URL) }

// Path returns where the remote is, if that is on this machine.
func (r Route) Path(tree hostfs.Tree) (string, bool) { return LocalPath(tree, r.Layout.Root, r.URL) }

// LeadsTo reports a remote on this machine that lies in one of places, or whose way leads through one.
func (r Route) LeadsTo(tree hostfs.Tree, places []string) bool {
	path := ExpandHome(strings.TrimPrefix(r.URL, "file://"))
	if strings.HasPrefix(path, "~") { // Git may know a home that boxenv does not.
		return true
	}
	withSuffix := strings.TrimSuffix(path, "/") + ".git"
	return LeadsToABox(tree, r.Layout.Root, path, places) || LeadsToABox(tree, r.Layout.Root, withSuffix, places)
}

// Address returns the URL's parts. One such as git@example.com:app has the scheme ssh, and a path has none.
func (r Route) Address() url.URL {
	if r.IsLocal() {
		return url.URL{}
	}
	if address, err := url.Parse(r.URL); err == nil && strings.Contains(r.URL, "://") {
		return *address
	}
	return url.URL{Scheme: "ssh"}
}

// Server returns the host and port of a URL so plain that git can read it in no other way, "/" for a path, and otherwise "".
func (r Route) Server() string {
	if r.IsLocal() {
		return "/"
	}
	const user, name = `(?:\w[\w.-]*@)?`, `\w[\w.-]*`
	match := regexp.MustCompile(`\A(?:(?:https?|ssh|git)://` + user + `(` + name + `(?::\d+)?)/|` + user + `(` + name + `):/?[\w~])[\w./~+-]*\z`).
		FindStringSubmatch(r.URL)
	if match == nil {
		return ""
	}
	return match[1] + match[2]
}

// Target is the URL in a form that holds in any folder.
func (r Route) Target() string {
	if path, isLocal := r.Path(hostfs.Tree{}); isLocal {
		return path
	}
	return r.URL
}

// String may be shown: it has no user or password of a URL's, either of which can be a token.
func (r Route) String() string { return r.Name + " (" + WithoutTokens(r.Target()) + ")" }
