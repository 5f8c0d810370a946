package guard

import (
	"io/fs"
	"strings"

	"boxenv/internal/workspace/git/gitjudge"
)

// class says what an entry is, and so which changes to it are accepted. The values are stored.
type class string

// These classes are for git's controls.
const (
	// folder is a repository's own folder. It has to stay a folder.
	folder class = "folder"
	// config is a git config. Only harmless settings may change in it.
	config class = "config"
	// hooks is a folder of hooks. Nothing may change in it but git's samples and the hooks of Git LFS.
	hooks class = "hooks"
	// pointer is a file that says where a repository is. It may not change.
	pointer class = "pointer"
	// commondir is that file of a new repository. It may lead to a repository that is guarded.
	commondir class = "commondir"
	// strayHead is the name HEAD in the work tree's root. It may be anything that git would not take for a HEAD.
	strayHead class = "stray HEAD"
)

// These classes are for the files that direnv loads.
const (
	// loaded is a file that a box has read-only. Only the host may change it.
	loaded class = "loaded"
	// switched is a file that a box can write. It may change to what a branch had, and direnv then asks again.
	switched class = "switched"
	// approved is a file that does nothing until the user approves its content, so any edit of it may stay.
	approved class = "approved"
)

// isGit reports whether the class is one of git's controls. An unknown class counts as one, which is the strict side.
func (c class) isGit() bool { return c != loaded && c != switched && c != approved }

// change describes an entry that no longer has the content that was last accepted.
type change struct {
	class    class
	was, now Copy
	// unmounted is set if a box could have replaced the file even though it had it read-only.
	unmounted bool

	// isRepository is set for a stray HEAD that makes git take the work tree for a repository.
	isRepository bool
	// parsed is set for a config that git can read.
	parsed bool
	// risky names the settings of a config whose changes are not harmless.
	risky []string
	// leadsToGuarded is set for a commondir that leads to a repository which is guarded.
	leadsToGuarded bool
}

// objection says what is wrong with the change. It is empty if the change is accepted.
func (c change) objection() string {
	switch {
	case c.was.isLink():
		return "the link was replaced"
	case c.class == strayHead && c.isRepository:
		return "it would make git take the work tree for a repository"
	case c.class == config && c.now.isText() && !c.parsed:
		return "git cannot read it"
	case c.class == config && len(c.risky) > 0:
		return "it changed " + strings.Join(c.risky, ", ") + ", " + gitjudge.WhyHeld
	case c.suitsItsClass():
		return ""
	}

	how := "it was replaced"
	if c.was.isAbsent() {
		how = "it appeared"
	}
	if c.class.isGit() {
		return how + ", and it decides what git runs"
	}
	return how + ", and your shell loads it"
}

// suitsItsClass reports whether the class accepts a change against which there is no particular objection.
func (c change) suitsItsClass() bool {
	switch c.class { //nolint:exhaustive // The other classes accept no change here.
	case strayHead:
		return true
	case config:
		return c.now.isText()
	case folder:
		return c.now.Mode.Type() == fs.ModeDir
	case commondir:
		// An empty one is still being written, and git goes no further when it meets it.
		return c.now.isText() && (c.leadsToGuarded || len(c.now.Data) == 0)
	case approved:
		return !c.was.isAbsent() && c.now.isText()
	case loaded:
		// The box has had the file read-only, so the change is the user's.
		return !c.was.isAbsent() && !c.unmounted
	}
	return false
}
