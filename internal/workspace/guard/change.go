package guard

import (
	"io/fs"
	"strings"

	"boxenv/internal/workspace/git/gitjudge"
)

// class says which changes to an entry are accepted. The values are stored.
type class string

const (
	folder    class = "folder"     // a repository: it must stay a folder
	config    class = "config"     // those that change only harmless settings
	hooks     class = "hooks"      // none, apart from git's samples
	pointer   class = "pointer"    // none
	commondir class = "commondir"  // in a new repository, one that leads to a guarded one
	strayHead class = "stray HEAD" // anything that git would not take for a HEAD
	loaded    class = "loaded"     // the host's
	switched  class = "switched"   // to what a branch had; direnv asks again
	approved  class = "approved"   // any: the new content needs approval
)

func (c class) isGit() bool { return c != loaded && c != switched && c != approved }

// change is a guarded path that no longer has the content that was last accepted.
type change struct {
	class     class
	was, now  Copy
	unmounted bool // a box could have replaced it, though it was read-only

	isRepository   bool     // of a stray HEAD
	parsed         bool     // of a config: git can read it
	risky          []string // and the changes to these settings are not harmless
	leadsToGuarded bool     // of a commondir
}

// objection returns what is wrong with the change, or "".
func (c change) objection() string {
	isNew, isText := c.was.Mode == absent, c.now.isText()
	how := map[bool]string{true: "it appeared", false: "it was replaced"}[isNew]
	switch {
	case c.was.isLink():
		return "the link was replaced"
	case c.class == strayHead && c.isRepository:
		return "it would make git take the work tree for a repository"
	case c.class == config && isText && !c.parsed:
		return "git cannot read it"
	case c.class == config && len(c.risky) > 0:
		return "it changed " + strings.Join(c.risky, ", ") + ", " + gitjudge.WhyHeld
	case c.class == strayHead, c.class == config && isText, c.class == folder && c.now.Mode.Type() == fs.ModeDir,
		// An empty one is still being written, and git stops at it.
		c.class == commondir && isText && (c.leadsToGuarded || len(c.now.Data) == 0),
		c.class == approved && !isNew && isText, c.class == loaded && !isNew && !c.unmounted:
		return ""
	case c.class.isGit():
		return how + ", and it decides what git runs"
	}
	return how + ", and your shell loads it"
}
