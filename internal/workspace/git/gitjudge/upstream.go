package gitjudge

import (
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// serverURL matches the URLs that git reaches by itself. Any other scheme, and "name::", starts a helper of that name.
// It also keeps out the spellings in which git finds another server than the user reads, such as "https://a#@b/".
const (
	serverName = `(\w[\w.-]*|\[[0-9a-fA-F:.]+\])`
	webURL     = `https?://([\w.%:~+=-]*@)?` + serverName + `(:\d+)?(/[^\pC ]*)?`
	sshURL     = `(ssh|git)://(\w[\w.+@-]*@)?` + serverName + `(:\d+)?/[^\pC \[%]*`
	scpURL     = `\w[\w.@-]*:/?[\w~][^\pC \[]*`
	serverURL  = webURL + "|" + sshURL + "|" + scpURL
)

// trunks are the branches that others are commonly made to follow.
var trunks = []string{"refs/heads/main", "refs/heads/master"}

// elsewhere returns the settings that were in effect at the launch and come from other files.
func (r Rewrite) elsewhere() gitconfig.Config {
	return slices.DeleteFunc(slices.Clone(r.Launch), func(s gitconfig.Setting) bool { return s.File == gitdir.SharedConfig })
}

// isUsers reports a remote that the host has, and that no box has added.
func (r Rewrite) isUsers(remote string) bool {
	isDefined := slices.Contains(slices.Concat(r.elsewhere(), r.Was).RemoteNames(), remote)
	return isDefined && !slices.Contains(r.Added, remote)
}

// isApproved reports a remote all of whose URLs are approved.
func (r Rewrite) isApproved(remote string) bool {
	facts := gitfacts.Facts{Layout: gitdir.Layout{Root: r.Root}, Config: slices.Concat(r.elsewhere(), r.Now)}
	if r.Root == "" {
		facts.Layout.Root = r.Project
	}
	routes := slices.DeleteFunc(facts.Routes(), func(route gitconfig.Route) bool { return route.Name != remote })
	return len(routes) > 0 && !slices.ContainsFunc(routes, func(route gitconfig.Route) bool { return !r.Approved(route) })
}

// isUsedUnnamed reports a remote to which a plain `git push`, `git fetch` or `git remote update` could go.
func (r Rewrite) isUsedUnnamed(remote string) bool {
	if remote == gitconfig.DefaultRemote || !slices.ContainsFunc(r.Was.RemoteNames(), r.isUsers) {
		return true
	}
	return r.isReferredTo(remote)
}

// ChoosesARemote reports a setting whose value says where a branch is pushed to or pulled from.
func ChoosesARemote(key string) bool {
	choosing := []string{"branch.<name>.remote", "branch.<name>.pushremote", "remote.pushdefault"}
	return slices.Contains(choosing, ListedName(key))
}

// isReferredTo reports that a setting sends a branch to the remote, or has it in a group.
func (r Rewrite) isReferredTo(remote string) bool {
	return slices.ContainsFunc(slices.Concat(r.elsewhere(), r.Now), func(s gitconfig.Setting) bool {
		refers := ChoosesARemote(s.Key) || strings.HasPrefix(s.Key, "remotes.")
		return refers && slices.Contains(strings.Fields(s.Value), remote)
	})
}

// isHarmlessURL lets a box add, change and remove remotes of its own.
// It may not remove the user's: git takes the name of a remote that is gone for a folder, and runs that folder's hooks.
func (e edit) isHarmlessURL() bool {
	remote := e.subsection
	if e.isUsers(remote) {
		return false
	}
	if len(e.now) == 0 {
		return !e.isReferredTo(remote)
	}
	// A remote that is named like a URL or a path would stand in for that, and a/b would share the refs of a.
	if !matches(`\w[\w-]*(\.[\w-]+)*`, remote) || !e.leadsToNoBox() {
		return false
	}
	return !e.isUsedUnnamed(remote) || e.isApproved(remote)
}

// leadsToNoBox passes one URL that starts no helper, and that leads to no folder whose hooks a box can write.
func (e edit) leadsToNoBox() bool {
	if len(e.now) != 1 {
		return len(e.now) == 0
	}
	url := e.now[0]
	if !gitconfig.IsLocalURL(url) {
		return matches(serverURL, url)
	}
	path := gitconfig.ExpandHome(strings.TrimPrefix(url, "file://"))
	// A relative path means something else in each worktree and submodule.
	isBesideProject := strings.HasPrefix(path, "../") && e.Dir == filepath.Join(e.Project, ".git")
	if !filepath.IsAbs(path) && !isBesideProject {
		return false
	}
	return !gitconfig.LeadsToABox(hostfs.Tree{}, e.Project, path, append([]string{e.Project, e.Dir, "/proc", "/dev"}, e.Private...))
}

// hasURL reports that the remote of a remote.<name> setting has a URL. Git would take one that has none for a folder.
func (e edit) hasURL() bool { return e.Now.Get("remote."+e.subsection+".url") != "" }

func everyBranchOf(remote string) string { return "+refs/heads/*:refs/remotes/" + remote + "/*" }

// tracksBranches reports a refspec that copies one branch, or all, to the same names under the remote's own.
func tracksBranches(remote, refspec string) bool {
	source, target, _ := strings.Cut(refspec, ":")
	branch, isBranch := strings.CutPrefix(source, "+refs/heads/")
	return isBranch && matches(`\*|`+refName, branch) && !strings.HasSuffix(branch, ".lock") &&
		target == "refs/remotes/"+remote+"/"+branch
}

// isUsualRefspec passes what `git remote add` and `git remote set-branches` write.
// For a remote of the user's, it passes only following more branches, as a single-branch clone needs.
func (e edit) isUsualRefspec() bool {
	remote := e.subsection
	isUsual := func(refspec string) bool { return tracksBranches(remote, refspec) }
	if !e.isUsers(remote) {
		return len(e.now) == 0 || e.hasURL() && all(e.now, isUsual)
	}
	if !e.hasURL() || !all(e.was, isUsual) || !all(e.now, isUsual) || slices.Contains(e.was, everyBranchOf(remote)) {
		return false
	}
	keepsAll := len(e.now) > len(e.was) && slices.Equal(e.now[:len(e.was)], e.was)
	return keepsAll || slices.Equal(e.now, []string{everyBranchOf(remote)})
}

// isRefspecOfAClone also passes the tag from which a shallow clone was made.
func (e edit) isRefspecOfAClone() bool {
	return all(e.now, func(refspec string) bool {
		source, target, _ := strings.Cut(refspec, ":")
		isTag := matches(`\+refs/tags/`+refName, source) && source == "+"+target
		return isTag || tracksBranches(e.subsection, refspec)
	})
}

func (e edit) isOwnTagOption() bool {
	return !e.isUsers(e.subsection) && (len(e.now) == 0 || e.hasURL()) && e.passes(matching(`--tags|--no-tags`))
}

// resolvesToApproved passes the note by which gh and glab choose the remote for pull requests.
// Any value but "base" and "head" names a repository of its own.
func (e edit) resolvesToApproved() bool {
	if len(e.now) == 0 {
		return true
	}
	return e.hasURL() && e.mayBeChosen(e.subsection) && e.passes(matching(`base|head`))
}

// mayBeChosen reports a remote, or a URL, that is approved or that git would choose anyway.
func (r Rewrite) mayBeChosen(remote string) bool {
	if r.isUsers(remote) && (remote == gitconfig.DefaultRemote || len(r.Was.RemoteNames()) == 1) {
		return true
	}
	if matches(serverURL, remote) {
		return r.Approved(gitconfig.Route{URL: remote, Push: true})
	}
	return r.isApproved(remote)
}

// choosesAmongApproved passes a move from one approved remote to another. Any other earlier value is the user's way
// to keep pushes from those.
func (e edit) choosesAmongApproved() bool {
	mayBeLeft := func(remote string) bool { return slices.Contains(e.Added, remote) || e.mayBeChosen(remote) }
	earlier := slices.Concat(e.elsewhere().Values(e.key), e.was)
	return len(e.now) <= 1 && all(earlier, mayBeLeft) && all(e.now, e.mayBeChosen)
}

// namesOwnRemote passes a clone's branch that follows one of the clone's remotes. Anything else is taken for a folder.
func (e edit) namesOwnRemote() bool {
	return all(e.now, func(remote string) bool { return remote == "." || e.Now.Get("remote."+remote+".url") != "" })
}

// isNewBranch reports that the branch of a branch.<name> setting was not there at the launch.
func (e edit) isNewBranch() bool {
	return e.LaunchRefs["refs/heads/"+e.subsection] == "" && e.Launch.Get("branch."+e.subsection+".merge") == ""
}

// mayLoseUpstream reports a branch that is the box's own, or whose upstream is gone or goes with a box's remote.
func (e edit) mayLoseUpstream() bool {
	if e.isNewBranch() {
		return true
	}
	remote := e.Was.Get("branch." + e.subsection + ".remote")
	if !e.isUsers(remote) {
		return remote == "" || slices.Contains(e.Added, remote)
	}
	upstream := strings.TrimPrefix(e.Was.Get("branch."+e.subsection+".merge"), "refs/heads/")
	return upstream == "" || e.IsGone("refs/remotes/"+remote+"/"+upstream) && e.hasTrackingRefs(remote)
}

// hasTrackingRefs tells one deleted branch from `git remote remove`, which deletes the refs of all.
func (r Rewrite) hasTrackingRefs(remote string) bool {
	for ref := range r.LaunchRefs.Under("refs/remotes/" + remote + "/") {
		if !r.IsGone(ref) {
			return true
		}
	}
	return false
}

func (e edit) isHarmlessUpstreamRemote() bool {
	switch {
	case len(e.now) == 0:
		return e.mayLoseUpstream()
	case slices.Equal(e.now, []string{"."}):
		return e.isNewBranch()
	case e.isNewBranch():
		return len(e.now) == 1 && e.mayBeChosen(e.now[0])
	}
	return e.choosesAmongApproved()
}

// isHarmlessUpstreamBranch lets a branch follow its namesake or a trunk, and a new one any branch or pull request.
func (e edit) isHarmlessUpstreamBranch() bool {
	if len(e.now) != 1 {
		return len(e.now) == 0 && e.mayLoseUpstream()
	}
	own, upstream := "refs/heads/"+e.subsection, e.now[0]
	if upstream == own {
		return true
	}
	// With these, a plain push goes to the upstream whatever its name.
	pushDefault := slices.Concat(e.Launch, e.Was).Get("push.default")
	if pushDefault == "upstream" || pushDefault == "tracking" {
		return false
	}
	if slices.Contains(trunks, upstream) {
		return e.isNewBranch() || !slices.Contains(trunks, own)
	}
	return e.isNewBranch() && !slices.Contains(trunks, own) && matches(`refs/(heads|pull|merge-requests)/[^\pC :*]+`, upstream)
}

// followsItsBranch passes any setting of a branch that goes when the branch is deleted, or that comes along unchanged
// when the branch is renamed.
func (e edit) followsItsBranch() bool {
	own := e.Now.OfBranch(e.subsection)
	if len(own) == 0 {
		return e.IsGone("refs/heads/" + e.subsection)
	}
	if !e.isNewBranch() || len(e.Was.OfBranch(e.subsection)) > 0 {
		return false
	}
	for _, setting := range e.Was {
		section, branch, _ := gitconfig.SplitKey(setting.Key)
		if section != "branch" || setting.Key != "branch."+branch+"."+own[0].Key {
			continue
		}
		if slices.Equal(e.Was.OfBranch(branch), own) && e.IsGone("refs/heads/"+branch) {
			return true
		}
	}
	return false
}
