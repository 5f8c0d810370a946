package gitjudge

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"boxenv/internal/workspace/git/gitconfig"
)

// WhyHeld follows the names of settings that did not pass.
const WhyHeld = "which could run a program, name a file, or change what your git sends, fetches, deletes or hides"

// A check reports whether one change of a setting is harmless.
type check func(edit) bool

// Patterns for values. Each admits only what every git accepts, since git dies on a value that it cannot read.
const (
	boolean  = `(?i:true|false|yes|no|on|off|1|0)`
	identity = `[^\pC<>]*[\pL\pN][^\pC<>]*`
	refName  = `\w[\w+@#-]*([./][\w+@#-]+)*`
	sortKey  = `-?(refname|v:refname|version:refname|authordate|committerdate|creatordate|taggerdate)`
	note     = `[\pL\pN][^\pC]*`
)

// harmless holds the settings that may pass in any repository.
var Listed = map[string]check{
	// Who made a commit.
	"user.name":          matching(identity),
	"user.email":         matching(identity),
	"author.name":        matching(identity),
	"author.email":       matching(identity),
	"committer.name":     matching(identity),
	"committer.email":    matching(identity),
	"user.useconfigonly": matching(boolean),

	// How git prints. The colours themselves are not here, since one of them can be invisible.
	"color.ui":            matching(`auto|never|` + boolean),
	"core.quotepath":      matching(boolean),
	"branch.sort":         matching(sortKey),
	"tag.sort":            matching(sortKey),
	"commit.verbose":      matching(boolean),
	"diff.algorithm":      matching(`default|myers|minimal|patience|histogram`),
	"diff.colormoved":     matching(`default|plain|blocks|zebra|` + boolean),
	"grep.linenumber":     matching(boolean),
	"log.abbrevcommit":    matching(boolean),
	"log.date":            matching(`default|relative|local|iso|iso-strict|rfc|short|human`),
	"merge.conflictstyle": matching(`merge|diff3|zdiff3`),
	"rebase.stat":         matching(boolean),
	"init.defaultbranch":  matching(`\w[\w-]*`),

	// The hints that end by saying how to turn them off.
	"advice.addembeddedrepo":    matching(boolean),
	"advice.addemptypathspec":   matching(boolean),
	"advice.addignoredfile":     matching(boolean),
	"advice.defaultbranchname":  matching(boolean),
	"advice.detachedhead":       matching(boolean),
	"advice.diverging":          matching(boolean),
	"advice.forcedeletebranch":  matching(boolean),
	"advice.mergeconflict":      matching(boolean),
	"advice.skippedcherrypicks": matching(boolean),

	// How git joins the same commits.
	"pull.rebase":          matching(`merges|` + boolean),
	"branch.<name>.rebase": matching(`merges|` + boolean),
	"pull.ff":              onlyTo("only"),
	"rebase.autosquash":    matching(boolean),
	"rebase.autostash":     matching(boolean),
	"rerere.enabled":       matching(boolean),

	// Caches, and deleting less.
	"core.untrackedcache":    matching(`keep|` + boolean),
	"fetch.writecommitgraph": matching(boolean),
	"index.version":          matching(`[234]`),
	"gc.auto":                onlyTo("0"),
	"maintenance.auto":       onlyTo("false"),

	// Scripts often spell out what git does anyway. Any other value would change what is sent or seen.
	"commit.gpgsign":        keeping("false"),
	"tag.gpgsign":           keeping("false"),
	"core.autocrlf":         keeping("false"),
	"core.bare":             keeping("false"),
	"core.filemode":         keeping("true"),
	"core.ignorecase":       keeping("false"),
	"core.logallrefupdates": keeping("true"),
	"core.symlinks":         keeping("true"),
	"push.default":          keeping("simple"),

	// Remotes and upstreams; see upstream.go.
	"remote.<name>.url":         edit.isHarmlessURL,
	"remote.<name>.fetch":       edit.isUsualRefspec,
	"remote.<name>.tagopt":      edit.isOwnTagOption,
	"remote.pushdefault":        edit.choosesAmongApproved,
	"branch.<name>.remote":      edit.isHarmlessUpstreamRemote,
	"branch.<name>.pushremote":  edit.choosesAmongApproved,
	"branch.<name>.merge":       edit.isHarmlessUpstreamBranch,
	"branch.<name>.description": matching(`([^\pC]|[\n\t])*`),

	// What `git submodule`, `git worktree` and `git sparse-checkout` write.
	"submodule.<name>.url":         edit.isHarmlessSubmoduleURL,
	"submodule.<name>.active":      edit.isPartOfSubmoduleInit,
	"submodule.<name>.update":      edit.isPartOfSubmoduleInit,
	"core.worktree":                edit.namesOwnWorkTree,
	"core.repositoryformatversion": onlyTo("1"),
	"extensions.worktreeconfig":    onlyTo("true"),
	"extensions.relativeworktrees": edit.isWantedByTheUser,
	"core.sparsecheckout":          matching(boolean),
	"core.sparsecheckoutcone":      matching(boolean),
	"index.sparse":                 edit.keepsIndexShape,

	// What Git LFS writes by itself. Its filter is the only program that a box may name.
	"filter.lfs.clean":            keeping(gitconfig.LfsFilter["clean"]).unlessRemoved(),
	"filter.lfs.smudge":           keeping(gitconfig.LfsFilter["smudge"]).unlessRemoved(),
	"filter.lfs.process":          keeping(gitconfig.LfsFilter["process"]).unlessRemoved(),
	"filter.lfs.required":         onlyTo("true"),
	"lfs.repositoryformatversion": onlyTo("0"),
	"lfs.<name>.access":           matching(`basic|negotiate`),
	"lfs.<name>.locksverify":      keeping("false"),

	// What gh, glab, VS Code, GitLens and git gui note for themselves.
	"remote.<name>.gh-resolved":            edit.resolvesToApproved,
	"remote.<name>.glab-resolved":          edit.resolvesToApproved,
	"remote.<name>.glab-resolved-base":     edit.resolvesToApproved,
	"remote.<name>.glab-resolved-head":     edit.resolvesToApproved,
	"branch.<name>.gh-merge-base":          matching(refName),
	"branch.<name>.vscode-merge-base":      matching(refName),
	"branch.<name>.github-pr-base-branch":  matching(note),
	"branch.<name>.github-pr-owner-number": matching(note),
	"branch.<name>.gk-merge-base":          matching(refName),
	"branch.<name>.gk-merge-target":        matching(refName),
	"branch.<name>.gk-last-accessed":       matching(note),
	"branch.<name>.gk-last-modified":       matching(note),
	"gui.geometry":                         matching(`[0-9x+ -]+`),
	"gui.wmstate":                          matching(`normal|zoomed`),
}

// harmlessInAClone holds what `git init` and `git clone` write. These pass in a repository that the box is making,
// such as a submodule's, where the user has no earlier settings to be changed.
var harmlessInAClone = map[string]check{
	"core.repositoryformatversion":     matching(`0|1`),
	"core.bare":                        matching(boolean),
	"core.filemode":                    matching(boolean),
	"core.ignorecase":                  matching(boolean),
	"core.precomposeunicode":           matching(boolean),
	"core.symlinks":                    matching(boolean),
	"extensions.objectformat":          matching(`sha1|sha256`).beforeTheIndex(),
	"extensions.refstorage":            matching(`files|reftable`).beforeTheIndex(),
	"remote.<name>.url":                edit.leadsToNoBox,
	"remote.<name>.fetch":              edit.isRefspecOfAClone,
	"remote.<name>.tagopt":             matching(`--tags|--no-tags`),
	"remote.<name>.promisor":           matching(boolean),
	"remote.<name>.partialclonefilter": matching(`[\w:=+%]+`),
	"branch.<name>.remote":             edit.namesOwnRemote,
	"branch.<name>.merge":              matching(`refs/` + refName),
	"submodule.active":                 matching(`\.`),
	"filter.lfs.smudge":                edit.namesLFS,
	"filter.lfs.process":               edit.namesLFS,
}

// harmlessInAStranger holds what else may be set in a repository that lies in the work tree and is no part of the
// project, such as a test's fixture or a tool's download. None runs a program or names a file. They can change what
// is fetched or hidden there, which the box that made it decides anyway.
var harmlessInAStranger = strings.Fields(`
	apply.whitespace branch.autosetupmerge branch.autosetuprebase checkout.defaultremote checkout.workers
	color.branch color.diff color.status column.ui commit.cleanup commit.gpgsign core.abbrev core.autocrlf
	core.commentchar core.eol core.logallrefupdates core.safecrlf core.whitespace diff.renames
	extensions.relativeworktrees feature.experimental feature.manyfiles fetch.prune fetch.prunetags gc.auto
	gpg.format i18n.commitencoding i18n.logoutputencoding index.skiphash index.threads log.decorate log.follow
	maintenance.auto maintenance.strategy merge.ff pack.threads pack.windowmemory pull.ff push.autosetupremote
	push.default push.followtags rebase.forkpoint rebase.updaterefs remote.<name>.fetch remote.<name>.prune
	rerere.autoupdate status.branch status.short status.showuntrackedfiles submodule.active submodule.<name>.branch
	submodule.<name>.ignore submodule.recurse tag.gpgsign
	color.ui init.defaultbranch pull.rebase user.email user.name`)

// Names returns the name of every setting that can pass in some repository, sorted.
func Names() []string {
	names := slices.Clone(harmlessInAStranger)
	names = slices.AppendSeq(names, maps.Keys(Listed))
	names = slices.AppendSeq(names, maps.Keys(harmlessInAClone))
	slices.Sort(names)
	return slices.Compact(names)
}

// ListedName returns the name under which the lists above would have key.
func ListedName(key string) string {
	section, subsection, name := gitconfig.SplitKey(key)
	if subsection == "" || section == "filter" && subsection == "lfs" {
		return key
	}
	return section + ".<name>." + name
}

func matches(pattern, value string) bool {
	return regexp.MustCompile(`\A(?:` + pattern + `)\z`).MatchString(value)
}

func all(values []string, isGood func(string) bool) bool {
	return !slices.ContainsFunc(values, func(value string) bool { return !isGood(value) })
}

// matching passes any values that match pattern, and the setting's removal.
func matching(pattern string) check {
	return func(e edit) bool {
		return all(e.now, func(value string) bool { return matches(pattern, value) })
	}
}

// onlyTo passes setting one value, and nothing that leads away from it.
func onlyTo(value string) check {
	return func(e edit) bool { return slices.Equal(e.now, []string{value}) }
}

// keeping passes a change that has no effect: usual is what git does anyway, and no config says otherwise.
func keeping(usual string) check {
	return func(e edit) bool {
		values := slices.Concat(e.Launch.Values(e.key), e.was, e.now)
		return all(values, func(value string) bool { return value == usual })
	}
}

// namesLFS passes the filter of Git LFS, also with the option that leaves its files as pointers.
func (e edit) namesLFS() bool {
	_, _, name := gitconfig.SplitKey(e.key)
	return all(e.now, func(command string) bool { return gitconfig.IsLFSCommand(name, command) })
}

func (c check) unlessRemoved() check {
	return func(e edit) bool { return len(e.now) > 0 && c(e) }
}

// beforeTheIndex is for the settings that say how to read an index, since the filter has to read it as git will.
func (c check) beforeTheIndex() check {
	return func(e edit) bool { return !e.HasIndex && c(e) }
}
