package gitjudge

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
)

// This file judges a box's changes to remotes.
//
// The user's remotes keep their URLs. A box may add remotes of its own, but none that git would use without the user
// naming it. Their marks (see gitconfig.AddedMark) keep them out of `git fetch --all`, and no branch may follow one
// until it is approved.

// serverURL matches the URLs that git reaches by itself. Any other scheme, and "name::", starts a helper of that name.
// It also keeps out the spellings in which git finds another server than the user reads, such as "https://a#@b/".
const (
	serverName = `(\w[\w.-]*|\[[0-9a-fA-F:.]+\])`
	webURL     = `https?://([\w.%:~+=-]*@)?` + serverName + `(:\d+)?(/[^\pC ]*)?`
	sshURL     = `(ssh|git)://(\w[\w.+@-]*@)?` + serverName + `(:\d+)?/[^\pC \[%]*`
	scpURL     = `\w[\w.@-]*:/?[\w~][^\pC \[]*`
	serverURL  = webURL + "|" + sshURL + "|" + scpURL
)

// remoteName matches the names that a box may give to a remote. One that is named like a URL or a path would stand in
// for that, and a remote a/b would share the tracking refs of a.
const remoteName = `\w[\w-]*(\.[\w-]+)*`

// BoxRemotes returns the remotes of r.Now that need marks, which are all but the user's.
// Those with which a new repository starts need none.
func (r Rewrite) BoxRemotes() []string {
	if r.Standing != InUse {
		return nil
	}
	return slices.DeleteFunc(r.Now.RemoteNames(), r.isUsers)
}

// ChoosesARemote reports a setting whose value says where a branch is pushed to or pulled from.
func ChoosesARemote(key string) bool {
	choosing := []string{"branch.<name>.remote", "branch.<name>.pushremote", "remote.pushdefault"}
	return slices.Contains(choosing, listedName(key))
}

// otherFiles returns the settings that were in effect at the launch, and are not in the repository's shared config.
func (r Rewrite) otherFiles() gitconfig.Config {
	return r.Launch.Where(func(s gitconfig.Setting) bool { return s.File != gitdir.SharedConfig })
}

// allNow returns the settings that would be in effect after the change.
func (r Rewrite) allNow() gitconfig.Config { return slices.Concat(r.otherFiles(), r.Now) }

// isUsers reports a remote that the host has, and that no box has added.
func (r Rewrite) isUsers(remote string) bool {
	onHost := slices.Concat(r.otherFiles(), r.Was).RemoteNames()
	return slices.Contains(onHost, remote) && !slices.Contains(r.Added, remote)
}

// isApproved reports a remote that has a URL, and all of whose URLs are approved.
func (r Rewrite) isApproved(remote string) bool {
	layout := gitdir.Layout{Root: cmp.Or(r.Root, r.Project)}

	hasURL := false
	for _, route := range r.allNow().Routes(layout) {
		if route.Name != remote {
			continue
		}
		if !r.Approved(route) {
			return false
		}
		hasURL = true
	}
	return hasURL
}

// isUsedUnnamed reports a remote to which a plain `git push`, `git fetch` or `git remote update` could go.
func (r Rewrite) isUsedUnnamed(remote string) bool {
	// Git falls back on a repository's only remote, whatever its name.
	userHasOne := slices.ContainsFunc(r.Was.RemoteNames(), r.isUsers)
	return remote == gitconfig.DefaultRemote || !userHasOne || r.isReferredTo(remote)
}

// isReferredTo reports that a setting sends a branch to the remote, or has the remote in a group.
func (r Rewrite) isReferredTo(remote string) bool {
	for _, setting := range r.allNow() {
		namesRemotes := ChoosesARemote(setting.Key) || strings.HasPrefix(setting.Key, "remotes.")
		if namesRemotes && slices.Contains(strings.Fields(setting.Value), remote) {
			return true
		}
	}
	return false
}

// mayBeChosen reports a remote, or a URL, that is approved or that git would choose anyway.
func (r Rewrite) mayBeChosen(remote string) bool {
	isGitsChoice := remote == gitconfig.DefaultRemote || len(r.Was.RemoteNames()) == 1
	if isGitsChoice && r.isUsers(remote) {
		return true
	}
	if matches(serverURL, remote) {
		return r.Approved(gitconfig.Route{URL: remote, Push: true})
	}
	return r.isApproved(remote)
}

// isHarmlessURL lets a box add, change and remove remotes of its own. It may not remove one that is in use: git takes
// the name of a remote that is gone for a folder, and runs that folder's hooks.
func (e edit) isHarmlessURL() bool {
	remote := e.subsection
	if e.isUsers(remote) {
		return false
	}
	if e.isRemoval() {
		return !e.isReferredTo(remote)
	}
	if !matches(remoteName, remote) || !e.leadsToNoBox() {
		return false
	}
	return !e.isUsedUnnamed(remote) || e.isApproved(remote)
}

// leadsToNoBox passes a removal, and a single URL that starts no helper and leads to no folder whose hooks a box
// can write.
func (e edit) leadsToNoBox() bool {
	if len(e.now) != 1 {
		return e.isRemoval()
	}

	url := e.now[0]
	if !gitconfig.IsLocalURL(url) {
		return matches(serverURL, url)
	}

	// A relative path means something else in each worktree and submodule, so only the project itself may have one.
	path := gitconfig.PathOfURL(hostfs.RealHomes(), url)
	isBesideProject := strings.HasPrefix(path, "../") && e.Dir == filepath.Join(e.Project, ".git")
	if !filepath.IsAbs(path) && !isBesideProject {
		return false
	}

	// The links in /proc and /dev lead somewhere else for each process.
	boxPlaces := append([]string{e.Project, e.Dir, "/proc", "/dev"}, e.Private...)
	return !gitconfig.LeadsThrough(e.Tree, e.Project, path, boxPlaces)
}

// hasURL reports that the remote of a remote.<name> setting has a URL. Git would take one that has none for a folder.
func (e edit) hasURL() bool { return e.Now.Get("remote."+e.subsection+".url") != "" }

// tracksBranches reports a refspec that copies one branch of the edit's remote, or all, to the same names among that
// remote's tracking refs.
func (e edit) tracksBranches(refspec string) bool {
	source, target, _ := strings.Cut(refspec, ":")
	branch, isBranch := strings.CutPrefix(source, "+refs/heads/")
	if !isBranch || !matches(`\*|`+refName, branch) || strings.HasSuffix(branch, ".lock") {
		return false
	}
	return target == "refs/remotes/"+e.subsection+"/"+branch
}

// isUsualRefspec passes what `git remote add` and `git remote set-branches` write.
// For a remote of the user's, it passes only following more branches, as a single-branch clone needs.
func (e edit) isUsualRefspec() bool {
	remote := e.subsection
	isUsual := e.hasURL() && all(e.now, e.tracksBranches)
	if !e.isUsers(remote) {
		return e.isRemoval() || isUsual
	}

	everyBranch := "+refs/heads/*:refs/remotes/" + remote + "/*"
	if !isUsual || !all(e.was, e.tracksBranches) || slices.Contains(e.was, everyBranch) {
		return false
	}
	onlyAppends := len(e.now) > len(e.was) && slices.Equal(e.now[:len(e.was)], e.was)
	return onlyAppends || slices.Equal(e.now, []string{everyBranch})
}

// isRefspecOfAClone passes the refspecs of branches, and that of the tag from which a shallow clone was made.
func (e edit) isRefspecOfAClone() bool {
	return all(e.now, func(refspec string) bool {
		source, target, _ := strings.Cut(refspec, ":")
		isTag := matches(`\+refs/tags/`+refName, source) && source == "+"+target
		return isTag || e.tracksBranches(refspec)
	})
}

// isOwnTagOption lets a box say whether tags are fetched from a remote of its own.
func (e edit) isOwnTagOption() bool {
	if e.isUsers(e.subsection) {
		return false
	}
	return e.isRemoval() || e.hasURL() && e.passes(matching(`--tags|--no-tags`))
}

// resolvesToApproved passes the note by which gh and glab choose the remote for pull requests.
// Any value but "base" and "head" names a repository of its own.
func (e edit) resolvesToApproved() bool {
	if e.isRemoval() {
		return true
	}
	return e.hasURL() && e.mayBeChosen(e.subsection) && e.passes(matching(`base|head`))
}

// choosesAmongApproved passes a move from one approved remote to another, or away from a box's own. Any other earlier
// value, such as "no_push", is the user's way to keep pushes from happening.
func (e edit) choosesAmongApproved() bool {
	if len(e.now) > 1 {
		return false
	}

	for _, earlier := range slices.Concat(e.otherFiles().Values(e.key), e.was) {
		if !slices.Contains(e.Added, earlier) && !e.mayBeChosen(earlier) {
			return false
		}
	}
	return all(e.now, e.mayBeChosen)
}
