package gitjudge

import (
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// Standing says whose repository a config belongs to, and so how much a box may set in it.
type Standing int

// The standings, from the strictest.
const (
	InUse    Standing = iota // it was there at the launch
	Cloning                  // the box is making it inside .git, for a submodule or a worktree
	Stranger                 // it lies in the work tree, and was not known at the launch
)

// Rewrite is a config file of a repository's, as a box wants it changed. Paths are canonical.
type Rewrite struct {
	Was, Now gitconfig.Config // as the host has it, and as the box has written it
	Standing Standing

	Project     string   // the work tree that the box can write
	Private     []string // boxenv's own folders, in which lies a box's home
	Dir         string   // the repository
	Root        string   // its work tree at the launch, if that is in the project
	PerWorktree bool     // the file is config.worktree
	HasIndex    bool
	IsSubmodule bool
	Sparse      bool // the project has a sparse index

	Launch     gitconfig.Config // all that was in effect at the launch, the user's own files included
	LaunchRefs gitfacts.Refs    // the repository's refs then
	Added      []string         // the remotes that boxes have added, and that the user has not approved

	// Approved reports a route that the project had at its first run, or that the user has approved since.
	Approved func(gitconfig.Route) bool
	// IsGone reports that the repository certainly has no ref of this name now.
	IsGone func(ref string) bool
}

// NewStranger returns the Rewrite by which a repository at dir that nobody vouches for has got all of its settings.
// Its remotes are its own affair.
func NewStranger(settings gitconfig.Config, project, dir string) Rewrite {
	return Rewrite{
		Now: settings, Standing: Stranger, Project: project, Dir: dir,
		Approved: func(gitconfig.Route) bool { return true },
		IsGone:   func(string) bool { return false },
	}
}

// edit is the change of one setting in a Rewrite.
type edit struct {
	Rewrite

	key, subsection string
	was, now        []string
}

// maxEdits bounds the time that one write can take to judge. With more changes than this, none passes.
const maxEdits = 2000

// Unsafe returns the keys whose change must not reach the host unreviewed, sorted.
func (r Rewrite) Unsafe() []string {
	var held []string
	for {
		changed := r.Now.Differing(r.Was)
		if len(changed) > maxEdits {
			return changed
		}
		refused := slices.DeleteFunc(changed, r.isHarmless)
		if len(refused) == 0 {
			slices.Sort(held)
			return held
		}
		// A change may have passed on the strength of one that is now refused, so the rest is judged again.
		held = append(held, refused...)
		r.Now = slices.Concat(r.Now.Without(refused), r.Was.Only(refused))
	}
}

// Reorders reports that settings which keep their values have changed places. That decides which of them wins
// against an included file, and in which order helpers and hooks run.
func (r Rewrite) Reorders() bool {
	changed := r.Now.Differing(r.Was)
	return !slices.Equal(r.Was.Without(changed), r.Now.Without(changed))
}

func (r Rewrite) isHarmless(key string) bool {
	section, subsection, _ := gitconfig.SplitKey(key)
	e := edit{Rewrite: r, key: key, subsection: subsection, was: r.Was.Values(key), now: r.Now.Values(key)}
	name := ListedName(key)
	if r.Standing == Stranger && slices.Contains(harmlessInAStranger, name) {
		return true
	}
	// Git dies on most settings that have no value, and never writes one.
	if slices.ContainsFunc(r.Now, func(s gitconfig.Setting) bool { return s.Key == key && s.Bare }) {
		return false
	}
	// Remotes and upstreams are judged together, so they have to be in the one file that all worktrees read.
	if r.PerWorktree {
		isShared := slices.Contains([]string{"remote", "branch", "submodule", "extensions"}, section)
		return !isShared && e.passes(Listed[name])
	}
	if r.Standing != InUse && e.passes(harmlessInAClone[name]) {
		return true
	}
	if section == "branch" && subsection != "" && e.followsItsBranch() {
		return true
	}
	return e.passes(Listed[name])
}

func (e edit) passes(c check) bool { return c != nil && c(e) }

// namesOwnWorkTree passes core.worktree if it leads git nowhere new, or gives a submodule a folder of the project.
func (e edit) namesOwnWorkTree() bool {
	isInProject := func(value string) bool {
		return hostfs.Within(hostfs.Tree{}.Canonical(gitdir.Absolute(e.Dir, value)), e.Project)
	}
	if !all(e.was, isInProject) || !all(e.now, isInProject) || slices.Contains(e.now, "") {
		return false
	}
	if e.Root == "" {
		return len(e.now) == 0 || e.Standing != InUse || e.IsSubmodule
	}
	relative, _ := filepath.Rel(e.Dir, e.Root)
	return all(e.now, func(value string) bool { return value == e.Root || value == relative })
}

// keepsIndexShape refuses to make an index sparse, which would lead git past the marks on its links.
func (e edit) keepsIndexShape() bool {
	if e.Sparse || e.Standing == Stranger {
		return e.passes(matching(boolean))
	}
	return e.passes(matching("false"))
}

// isWantedByTheUser passes relative paths for worktrees, on which a git before 2.48 dies, only if the user asks
// for them.
func (e edit) isWantedByTheUser() bool {
	return e.Launch.Get("worktree.userelativepaths") == "true" && e.passes(onlyTo("true"))
}

// isHarmlessSubmoduleURL passes setting a submodule up and taking it down, but no other URL for one that is set up.
func (e edit) isHarmlessSubmoduleURL() bool {
	if len(e.now) == 0 {
		return true
	}
	for _, earlier := range [][]string{e.was, e.Launch.Values(e.key)} {
		if len(earlier) > 0 && !slices.Equal(earlier, e.now) {
			return false
		}
	}
	return e.leadsToNoBox()
}

// isPartOfSubmoduleInit passes what `git submodule init` writes beside the URL, and `deinit` removes with it.
func (e edit) isPartOfSubmoduleInit() bool {
	url := "submodule." + e.subsection + ".url"
	if len(e.now) == 0 {
		return e.Now.Get(url) == ""
	}
	if len(e.was) > 0 {
		return false
	}
	if _, _, name := gitconfig.SplitKey(e.key); name == "active" {
		return e.passes(keeping("true"))
	}
	return e.Launch.Get(url) == "" && e.passes(matching(`checkout|rebase|merge|none`))
}
