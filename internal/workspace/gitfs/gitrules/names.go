package gitrules

import (
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/text"
)

// This file classifies the names in a git folder. They are matched with their case, since on some file systems a box
// could otherwise write the config under the name CONFIG.

// namedClasses lists the files whose content is checked, and the folders that git keeps.
var namedClasses = map[string]Class{
	"HEAD":                   Simple,
	"BISECT_NAMES":           Simple,
	"rebase-merge/strategy":  Simple,
	"rebase-apply/strategy":  Simple,
	"rebase-apply/apply-opt": Simple,
	"sequencer/opts":         Simple,

	"index":                        Index,
	"config":                       Config,
	"config.worktree":              Config,
	"rebase-merge/git-rebase-todo": Todo,
	"sequencer/todo":               Todo,

	"branches":     Folder,
	"hooks":        Folder,
	"info":         Folder,
	"lfs":          Folder,
	"logs":         Folder,
	"modules":      Folder,
	"objects":      Folder,
	"rebase-apply": Folder,
	"rebase-merge": Folder,
	"refs":         Folder,
	"reftable":     Folder,
	"rr-cache":     Folder,
	"sequencer":    Folder,
	"worktrees":    Folder,
}

// inertNames lists patterns for the files in a git folder from which nothing is run.
var inertNames = strings.Fields(`
	packed-refs packed-refs.new shallow description locked gitdir gc.pid logs/HEAD
	*_HEAD *MSG EDIT_DESCRIPTION
	MERGE_MODE MERGE_RR MERGE_AUTOSTASH AUTO_MERGE NOTES_MERGE_PARTIAL NOTES_MERGE_REF
	BISECT_START BISECT_LOG BISECT_TERMS BISECT_EXPECTED_REV BISECT_ANCESTORS_OK BISECT_FIRST_PARENT BISECT_RUN
	sequencer/head sequencer/abort-safety
	info/exclude info/attributes info/sparse-checkout info/refs info/refs_?????? info/lefthook.checksum
	hooks/*.sample *.log *.md *.txt *.patch opencode`)

// rebaseNames is like inertNames, for the files in rebase-merge and rebase-apply.
var rebaseNames = strings.Fields(`
	[0-9][0-9][0-9][0-9]* abort-safety allow_rerere_autoupdate amend applying author-script autostash cdate_is_adate
	current-fixups dirtyindex done drop_redundant_commits dropped end final-commit git-rebase-todo.backup gpg_sign_opt
	head-name ignore_date info interactive keep keep_redundant_commits last message message-fixup message-squash
	messageid msg msgnum next no-reschedule-failed-exec onto orig-head original-commit patch patch-merge-index quiet
	quoted-cr rebasing refs-to-delete reschedule-failed-exec rewritten rewritten-list rewritten-pending scissors sign
	signoff squash-onto stopped-sha strategy_opts threeway trailer update-refs utf8 verbose`)

// commonOnlyNames lists what git keeps only in a repository's common folder, and never in a linked worktree's.
var commonOnlyNames = []string{"config", "objects", "hooks", "worktrees"}

// classInRepository classifies a path in a git folder, given the parts of that path. linked is set if the folder is a
// linked worktree's.
func classInRepository(parts []string, linked bool) Class {
	first := parts[0]
	switch {
	case linked && slices.Contains(commonOnlyNames, first):
		return Unknown
	case first == "worktrees" && len(parts) > 2:
		return classInRepository(parts[2:], true)
	case first == "worktrees":
		return Folder
	case first == "modules" && len(parts) > 1:
		return classInModules(parts[1:])
	}

	name, isLock := strings.CutSuffix(strings.Join(parts, "/"), ".lock")
	class := classOfName(name, linked)
	switch {
	case !isLock, class == Inert:
		return class
	case class.IsChecked():
		return Lock
	}
	return Unknown
}

// classInModules classifies a path below the folder modules, which starts with a submodule's name. That name may
// contain slashes, so it is taken to end before the first later part that means something to git.
func classInModules(parts []string) Class {
	for end := 1; end < len(parts); end++ {
		if classInRepository(parts[end:end+1], false) != Unknown {
			return classInRepository(parts[end:], false)
		}
	}
	return Folder
}

func classOfName(name string, linked bool) Class {
	if class, ok := namedClasses[name]; ok {
		return class
	}

	first, rest, _ := strings.Cut(name, "/")
	inRebase := first == "rebase-merge" || first == "rebase-apply"
	switch {
	case name == "commondir" && linked:
		return Simple
	case first == "hooks" && !strings.HasSuffix(rest, ".sample"):
		return Program
	case strings.HasPrefix(first, "sharedindex.") && rest == "":
		return SharedIndex
	case isData(first, rest), text.Matches(inertNames, name):
		return Inert
	case inRebase && text.Matches(rebaseNames, rest):
		return Inert
	}
	return Unknown
}

// isData reports whether the path first/rest is an object, a ref, a reflog or the like.
//
// A box may choose nearly any name for those. It must not be able to make one of their folders pass for a repository,
// though, or it could give that repository a config. A repository needs a HEAD, and either refs or a commondir.
func isData(first, rest string) bool {
	barred := []string{"head"}
	switch first {
	case "logs":
		kind, name, _ := strings.Cut(rest, "/")
		return kind == "refs" && isData(kind, name)
	case "refs":
		if strings.HasPrefix(rest+"/", "replace/") {
			// A replacement would have git show one commit and push another.
			return false
		}
		if strings.HasPrefix(rest, "remotes/") {
			// Each remote has a HEAD of its own, so the other half of a repository is barred here.
			barred = []string{"refs", "commondir"}
		}
	case "objects":
		// These lead git, and the next box, to another repository's objects.
		barred = append(barred, "alternates", "http-alternates")
	case "reftable", "lfs", "rr-cache":
	default:
		return false
	}

	for part := range strings.SplitSeq(strings.ToLower(rest), "/") {
		if slices.Contains(barred, part) {
			return false
		}
	}
	return true
}

// IsGitsLock tells a lock that git may have left behind from a file whose name only ends in .lock.
func IsGitsLock(path string) bool {
	name, ok := strings.CutSuffix(filepath.Base(path), ".lock")
	if !ok {
		return false
	}
	_, isSimple := simplePatterns[name]
	isTodo := strings.HasSuffix(name, "todo")
	isTemporaryIndex := strings.HasPrefix(name, "next-index-") || strings.HasPrefix(name, "index.stash.")
	return isSimple || isTodo || isTemporaryIndex || namedClasses[name].IsChecked()
}
