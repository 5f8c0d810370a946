package gitjudge

import (
	"slices"
	"strings"

	"boxenv/internal/workspace/git/gitconfig"
)

// This file judges a box's changes to branch.<name> settings, which say where a branch is pushed to and pulled from.

// trunks are the branches that others are commonly made to follow.
var trunks = []string{"refs/heads/main", "refs/heads/master"}

// thisRepository is the remote of a branch that follows another local branch.
const thisRepository = "."

// isNewBranch reports that the edit's branch was not there at the launch.
func (e edit) isNewBranch() bool {
	return e.LaunchRefs["refs/heads/"+e.subsection] == "" && e.Launch.Get("branch."+e.subsection+".merge") == ""
}

// namesOwnRemote passes a clone's branch that follows one of the clone's remotes. Git takes any other name for a
// folder.
func (e edit) namesOwnRemote() bool {
	return all(e.now, func(remote string) bool {
		return remote == thisRepository || e.Now.Get("remote."+remote+".url") != ""
	})
}

// isHarmlessUpstreamRemote judges branch.<name>.remote.
func (e edit) isHarmlessUpstreamRemote() bool {
	switch {
	case e.isRemoval():
		return e.mayLoseUpstream()
	case slices.Equal(e.now, []string{thisRepository}):
		return e.isNewBranch()
	case e.isNewBranch():
		return len(e.now) == 1 && e.mayBeChosen(e.now[0])
	}
	return e.choosesAmongApproved()
}

// isHarmlessUpstreamBranch judges branch.<name>.merge. A branch may follow its namesake or a trunk, and a new one any
// branch or pull request.
func (e edit) isHarmlessUpstreamBranch() bool {
	if e.isRemoval() {
		return e.mayLoseUpstream()
	}
	if len(e.now) > 1 {
		return false
	}

	own := "refs/heads/" + e.subsection
	upstream := e.now[0]
	if upstream == own {
		return true
	}

	// With these values, a plain push goes to the upstream whatever its name.
	pushDefault := slices.Concat(e.Launch, e.Was).Get("push.default")
	if pushDefault == "upstream" || pushDefault == "tracking" {
		return false
	}

	isTrunk := slices.Contains(trunks, own)
	if slices.Contains(trunks, upstream) {
		return e.isNewBranch() || !isTrunk
	}
	return e.isNewBranch() && !isTrunk && matches(`refs/(heads|pull|merge-requests)/[^\pC :*]+`, upstream)
}

// mayLoseUpstream reports a branch that is the box's own, or whose upstream is gone or is on a box's remote.
func (e edit) mayLoseUpstream() bool {
	if e.isNewBranch() {
		return true
	}

	remote := e.Was.Get("branch." + e.subsection + ".remote")
	if !e.isUsers(remote) {
		return remote == "" || slices.Contains(e.Added, remote)
	}

	upstream := strings.TrimPrefix(e.Was.Get("branch."+e.subsection+".merge"), "refs/heads/")
	if upstream == "" {
		return true
	}
	// `git remote remove` deletes the tracking refs of all branches, which does not mean that those are gone.
	return e.IsGone("refs/remotes/"+remote+"/"+upstream) && e.hasTrackingRefs(remote)
}

// hasTrackingRefs reports that one of the tracking refs which remote had at the launch may still be there.
func (r Rewrite) hasTrackingRefs(remote string) bool {
	for ref := range r.LaunchRefs.Under("refs/remotes/" + remote + "/") {
		if !r.IsGone(ref) {
			return true
		}
	}
	return false
}

// followsItsBranch passes any setting of a branch that goes when the branch is deleted, or that comes along unchanged
// when the branch is renamed.
func (e edit) followsItsBranch() bool {
	own := settingsOfBranch(e.Now, e.subsection)
	if len(own) == 0 {
		return e.IsGone("refs/heads/" + e.subsection)
	}
	if !e.isNewBranch() || len(settingsOfBranch(e.Was, e.subsection)) > 0 {
		return false
	}

	// The branch was renamed if one that is gone had just these settings. Only those with the first are compared.
	for _, setting := range e.Was {
		section, oldBranch, _ := gitconfig.SplitKey(setting.Key)
		if section != "branch" || setting.Key != "branch."+oldBranch+"."+own[0].Key {
			continue
		}
		if slices.Equal(settingsOfBranch(e.Was, oldBranch), own) && e.IsGone("refs/heads/"+oldBranch) {
			return true
		}
	}
	return false
}

// settingsOfBranch returns a branch's settings with only the last part of each key, so that those of two branches can
// be compared.
func settingsOfBranch(config gitconfig.Config, branch string) gitconfig.Config {
	var own gitconfig.Config
	for _, setting := range config {
		section, subsection, name := gitconfig.SplitKey(setting.Key)
		if section == "branch" && subsection == branch {
			setting.Key = name
			own = append(own, setting)
		}
	}
	return own
}
