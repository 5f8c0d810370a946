package gitjudge

import (
	"maps"
	"slices"
	"strings"

	"boxenv/internal/workspace/git/gitconfig"
)

// This file lists the settings that a box may change without a review. A setting is listed only if it cannot run a
// program, name a file, or change what a later command of the user's sends, fetches, deletes or hides.
// A setting that is not listed is held for review.
//
// Names are spelled as git lists them. <name> stands for the subsection, which is a branch, a remote, a submodule
// or a URL.

// WhyHeld is the part of a message that follows the names of settings that did not pass.
const WhyHeld = "which could run a program, name a file, or change what your git sends, fetches, deletes or hides"

// These are patterns for values. Each admits only what every version of git accepts, since git dies on a value that
// it cannot read.
const (
	boolean  = `(?i:true|false|yes|no|on|off|1|0)`
	identity = `[^\pC<>]*[\pL\pN][^\pC<>]*`
	refName  = `\w[\w+@#-]*([./][\w+@#-]+)*`
	sortKey  = `-?(refname|v:refname|version:refname|authordate|committerdate|creatordate|taggerdate)`
	note     = `[\pL\pN][^\pC]*`
)

// harmless lists the settings that may pass in any repository.
var harmless = map[string]check{
	// These say who made a commit.
	"user.name":          matching(identity),
	"user.email":         matching(identity),
	"author.name":        matching(identity),
	"author.email":       matching(identity),
	"committer.name":     matching(identity),
	"committer.email":    matching(identity),
	"user.useconfigonly": matching(boolean),

	// These say how git prints. The colours themselves are not here, since one of them can be invisible.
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

	// These turn off the hints that themselves say how to turn them off.
	"advice.addembeddedrepo":    matching(boolean),
	"advice.addemptypathspec":   matching(boolean),
	"advice.addignoredfile":     matching(boolean),
	"advice.defaultbranchname":  matching(boolean),
	"advice.detachedhead":       matching(boolean),
	"advice.diverging":          matching(boolean),
	"advice.forcedeletebranch":  matching(boolean),
	"advice.mergeconflict":      matching(boolean),
	"advice.skippedcherrypicks": matching(boolean),

	// These say how git joins commits, but not which ones.
	"pull.rebase":          matching(`merges|` + boolean),
	"branch.<name>.rebase": matching(`merges|` + boolean),
	"pull.ff":              onlyTo("only"),
	"rebase.autosquash":    matching(boolean),
	"rebase.autostash":     matching(boolean),
	"rerere.enabled":       matching(boolean),

	// These only set up caches, or make git delete less.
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

	// These are judged in remotes.go and branches.go.
	"remote.<name>.url":         edit.isHarmlessURL,
	"remote.<name>.fetch":       edit.isUsualRefspec,
	"remote.<name>.tagopt":      edit.isOwnTagOption,
	"remote.pushdefault":        edit.choosesAmongApproved,
	"branch.<name>.remote":      edit.isHarmlessUpstreamRemote,
	"branch.<name>.pushremote":  edit.choosesAmongApproved,
	"branch.<name>.merge":       edit.isHarmlessUpstreamBranch,
	"branch.<name>.description": matching(`([^\pC]|[\n\t])*`),

	// These are written by `git submodule`, `git worktree` and `git sparse-checkout`.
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

	// These are written by Git LFS itself. Its filter is the only program that a box may name.
	"filter.lfs.clean":            keeping(gitconfig.LFSCommand("clean")).unlessRemoved(),
	"filter.lfs.smudge":           keeping(gitconfig.LFSCommand("smudge")).unlessRemoved(),
	"filter.lfs.process":          keeping(gitconfig.LFSCommand("process")).unlessRemoved(),
	"filter.lfs.required":         onlyTo("true"),
	"lfs.repositoryformatversion": onlyTo("0"),
	"lfs.<name>.access":           matching(`basic|negotiate`),
	"lfs.<name>.locksverify":      keeping("false"),

	// These are notes that gh, glab, VS Code, GitLens and git gui keep for themselves.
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

// harmlessInAClone lists what `git init` and `git clone` write. These pass in a repository that the box is making,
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

// harmlessInAStranger lists what else may be set in a repository that lies in the work tree and is no part of the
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
	names = slices.AppendSeq(names, maps.Keys(harmless))
	names = slices.AppendSeq(names, maps.Keys(harmlessInAClone))
	slices.Sort(names)
	return slices.Compact(names)
}

// IsListed reports a setting of which some changes pass in any repository.
func IsListed(key string) bool { return harmless[listedName(key)] != nil }

// listedName returns the name under which the lists above would have key.
func listedName(key string) string {
	section, subsection, name := gitconfig.SplitKey(key)
	isLFSFilter := section == "filter" && subsection == "lfs"
	if subsection == "" || isLFSFilter {
		return key
	}
	return section + ".<name>." + name
}
