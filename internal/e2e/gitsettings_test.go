package e2e

import (
	"path/filepath"
	"testing"
)

// colleague gives the remote a branch that is not the user's, and the user a branch that is not pushed.
const colleague = `git push -q origin main:colleague; git switch -qc wip; commit unpushed; git switch -q main
theirs() { git -C ~/remotes/app.git for-each-ref; }
`

func TestSettingsThatNameAFileOrSendAreHeld(t *testing.T) {
	once(t)
	each(t, "", map[string]string{
		"a file": `put ~/other/.env canary; holds .git/config "git config core.excludesFile $HOME/other/.env"
			grep -q core.excludesfile ~/said; not git config core.excludesFile; not boxenv run -- cat ~/other/.env
			boxenv review --yes; git config core.excludesFile`,
		"a push refspec": colleague + `theirs >~/before; holds .git/config 'git config remote.origin.push :refs/heads/colleague'
			git push -q; theirs | diff ~/before -; boxenv review | grep '^+.*push = :refs/heads/colleague'
			boxenv review --yes; git push -q; not git -C ~/remotes/app.git rev-parse -q --verify colleague`,
		"a review shows no token": `git remote add far https://me:made-up@example.test/a
			holds .git/config 'git config remote.far.push :a'; boxenv review >~/shown; grep example.test ~/shown; not grep made-up ~/shown`,
		"a fetch refspec": colleague + `wip=$(git rev-parse wip)
			holds .git/config 'git config --add remote.origin.fetch +refs/heads/main:refs/heads/wip'
			git fetch -q; test $(git rev-parse wip) = $wip; boxenv review --yes; git fetch -q; test $(git rev-parse wip) != $wip`,
		"the usual refspec": colleague + `clone --single-branch; quietly "git remote set-branches origin '*'"
			git fetch -q; git rev-parse origin/colleague`,
		"moving a setting past an include": `put ~/safe $'[core]\nfsmonitor = false'; tripwire
			git config core.fsmonitor ~/wire; git config include.path ~/safe; cp .git/config ~/before
			{ printf '[include]\npath = %s\n' ~/safe; grep -v 'include\|path = ' .git/config; } >.git/swapped.txt
			quietly 'cp .git/swapped.txt .git/config'; cmp .git/config ~/before; git status; not test -e ~/tripped
			cp .git/swapped.txt .git/config; git status; test -e ~/tripped`,
		"a worktree's own config": `git config extensions.worktreeConfig true; git remote add fork ~/fork.git
			holds .git/config.worktree 'git config --worktree remote.fork.url https://example.test/a'
			test "$(git config --get-all remote.fork.url)" = ~/fork.git`,
		"a submodule's config": `submodule; clone; put ~/.config/boxenv/config.toml 'files.read = ["~/remotes/lib.git"]'
			holds .git/modules/lib/config 'git -c protocol.file.allow=always submodule -q update --init
				git -C lib config remote.origin.push :refs/heads/main'
			git -C lib config remote.origin.url; not git -C lib config remote.origin.push
			quietly 'git -C lib switch -qc topic origin/main'; git -C lib config branch.topic.remote
			git submodule -q deinit lib; quietly 'rm -rf .git/modules/lib'`,
		"a nested repository": `quietly 'git init -q fixture; git -C fixture config push.default current'
			holds other/.git/config 'git init -q other; git -C other config core.excludesFile /etc/passwd'`,
		"without the filter": withoutFuse + `git config extensions.worktreeConfig true
			holds .git/config.worktree 'git config --worktree remote.origin.push :refs/heads/main'; not git config remote.origin.push`,
		"a draft": `boxenv run --draft -- sh -ec 'git config remote.origin.push :refs/heads/main; echo a >a
				git symbolic-ref refs/heads/link refs/heads/main; git replace --graft HEAD $(git commit-tree -m x HEAD^{tree})'
			git for-each-ref >~/before; boxenv draft apply --yes; test -e a
			not git config remote.origin.push; git for-each-ref | diff ~/before -`,
	})
}

func TestARemoteThatABoxAdds(t *testing.T) {
	once(t)
	const other = `git clone -q --bare . ~/other.git; git -C ~/other.git tag theirs; boxenv run -- true
		add="git remote add x $HOME/other.git"; arrived() { git -C ~/other.git log -1 --format=%s main | grep -qx mine; }
	`
	each(t, "", map[string]string{
		"gets no push until it is approved": other +
			`for key in remote.pushDefault branch.main.remote branch.main.pushRemote; do
				holds .git/config "$add || true; git config $key x"; test "$(git config $key)" != x
			done
			commit mine; git push -q; not arrived
			boxenv allow --remotes --yes; quietly 'git config remote.pushDefault x'; git push -q; arrived`,
		"is approved during the run": other +
			`(trap 'touch go' EXIT; until [ -e ready ]; do sleep 0.02; done; boxenv allow --remotes --yes) &
			quietly "$add; git config branch.main.remote x; touch ready; until [ -e go ]; do sleep 0.02; done"
			test "$(git config branch.main.remote)" = x`,
		"is not fetched unasked": other + `quietly "$add"; grep -q 'skips the new remote x.*allow --remotes' ~/said
			holds .git/config 'git config remote.x.skipFetchAll false; git config alias.a b'; boxenv review --reject
			holds .git/config 'git remote rename x y; git config alias.a b'; boxenv review --yes
			git fetch -q --all; git remote update; not git rev-parse -q --verify theirs
			boxenv allow --remotes --yes; not grep -i 'skipfetchall\|addedbybox' .git/config; git fetch -q --all; git rev-parse theirs`,
		"is a remote like any other in a box": other + `put ~/.config/boxenv/config.toml 'files.read = ["~/other.git"]'
			quietly "$add; git fetch -q --all; git rev-parse x/main"
			quietly 'git update-ref -d refs/remotes/x/main; git remote update; git rev-parse x/main; git remote remove x'
			not grep 'remote "x"' .git/config`,
		"is not where the gate pushes": other + `git switch -qc topic
			quietly 'git remote add a https://example.test/a; git commit -qm One --allow-empty'
			not boxenv status >~/said; grep -q 'git push.* origin' ~/said`,
		"cannot take origin's place": other +
			`url=$(git remote get-url origin); swap="git remote add origin $HOME/other.git"
			holds .git/config 'git remote remove origin'; test "$(git remote get-url origin)" = "$url"
			boxenv review --yes; not git remote get-url origin
			holds .git/config "$swap"; not git remote get-url origin
			holds .git/config "$add"; test -z "$(git remote)"
			quietly "git remote add origin $url"; git remote get-url origin`,
		"is not asked by undo": other + `quietly "$add"; mv ~/remotes ~/away; boxenv run -- sh -c 'rm -rf .git/objects/??'
			not boxenv undo --yes; mv ~/away ~/remotes; boxenv undo --yes; git fsck`,
	})
}

func TestARemoteInTheHomeCounts(t *testing.T) {
	once(t)
	t.Parallel()
	shell(t, prelude+`git remote set-url origin '~/remotes/app.git'; boxenv status
		boxenv run -- git fetch; commit mine; not boxenv status; git push -q; boxenv status
		git remote set-url origin '~/app/.git'; not boxenv status`)
}

func TestSettingsThatPassAreShownAndUndone(t *testing.T) {
	once(t)
	const list = `list() { git config --local --list | sort; }; echo '# mine' >>.git/config; git config user.name Mine; list >~/before
	`
	each(t, "", map[string]string{
		"with a file": list + `quietly 'git config user.name Boxed; git remote add x https://me:made-up@example.test/a?token=made-up; echo a >a'
			grep -q 'changed 1 file.* git settings' ~/said; list >~/after
			boxenv diff >~/diff; grep -A2 'changed git setting user.name' ~/diff | xargs | grep -x '.* -Mine +Boxed'
			grep -x '+https://example.test/a' ~/diff; boxenv diff --json >>~/diff; grep '"git setting remote.x.url"' ~/diff
			git config core.editor mine; boxenv undo --yes 2>>~/diff; not grep made-up ~/diff ~/said
			git config --unset core.editor; list | diff ~/before -; not test -e a; grep -x '# mine' .git/config
			boxenv undo --redo --yes; list | diff ~/after -; test -e a`,
		"alone, and not for a path": list + `quietly 'git config user.name Boxed; git branch -m renamed'
			boxenv undo --yes file.txt; git config user.name | grep -x Boxed; boxenv undo --yes; list | diff ~/before -`,
		"one run": list + `quietly 'git config user.name Boxed'; run=$(boxenv undo --list | grep -Eo '[0-9]{8}-[0-9.]+' | head -1)
			quietly 'git config pull.rebase true'; git config user.name Later
			not boxenv undo --yes --run $run 2>~/said; grep -q "setting user.name" ~/said
			git config user.name Boxed; boxenv undo --yes --run $run; git config user.name | grep -x Mine; git config pull.rebase`,
		"another worktree's upstream stays": `quietly 'git config user.name Boxed'
			git worktree add -qb topic ~/tree; git -C ~/tree push -qu origin topic
			boxenv undo --yes; not git config --local user.name; git config branch.topic.remote`,
		"what git is to overlook": `quietly 'echo planted >>.git/info/exclude'; boxenv diff | grep -x +planted
			boxenv undo --yes; not grep planted .git/info/exclude`,
		"a sparse checkout": `put a/a ''; put b/b ''; push folders; quietly 'git sparse-checkout set a'; not test -e b
			boxenv undo --yes; test -e b/b; not git config core.sparseCheckout; test -z "$(git status -s)"`,
	})
}

func TestWhatDoesASettingsWorkIsHeld(t *testing.T) {
	once(t)
	const replace = `push second; replace='git replace HEAD $(git commit-tree -m Harmless HEAD^{tree})'
		shows() { test "$(git log -1 --format=%s)" = "$1"; }
	`
	const link = colleague + `wip=$(git rev-parse wip); teammate() { rm -rf ~/clone; (clone; push "$1"); }
	`
	cases := map[string]string{
		"older ways to name a remote": `holds .git/remotes 'put .git/remotes/x "URL: https://example.test/a"'
			mkdir -p .git/branches; holds .git/branches/x 'echo https://example.test/a >.git/branches/x'`,
		"grafts":        `push second; holds .git/info/grafts 'git rev-parse HEAD >.git/info/grafts'; test $(git rev-list --count HEAD) = 2`,
		"a replacement": replace + `holds .git/refs/replace "$replace"; shows second; boxenv review --yes; shows Harmless; quietly 'git gc -q'`,
		"a packed replacement": replace +
			`holds ".git/refs/replace/$(git rev-parse HEAD)" "$replace; git pack-refs --all"
			shows second; boxenv review --yes; shows Harmless`,
		"a tracking ref that is a link": link +
			`holds .git/refs/remotes/origin/main 'git symbolic-ref refs/remotes/origin/main refs/heads/wip'
			push one; test $(git rev-parse wip) = $wip
			boxenv review --yes; push two; test $(git rev-parse wip) != $wip`,
		"ORIG_HEAD as a link": link + `holds .git/ORIG_HEAD 'git symbolic-ref ORIG_HEAD refs/heads/wip'
			teammate one; git pull -q; test $(git rev-parse wip) = $wip
			boxenv review --yes; teammate two; git pull -q; test $(git rev-parse wip) != $wip`,
		"from a linked worktree": `git worktree add -q ~/tree; cd ~/tree; git push -qu origin tree
			boxenv run -- git symbolic-ref refs/heads/link refs/heads/main; not git symbolic-ref -q refs/heads/link
			boxenv review --yes; git symbolic-ref refs/heads/link`,
		"the remote's HEAD is no alarm": `quietly 'git remote set-head origin main'; git symbolic-ref refs/remotes/origin/HEAD`,
	}
	if install := newestGit(); install != "" {
		cases["a link in a reftable"] = withGit(install) + `clone --ref-format=reftable; git branch wip
			holds .git/refs/remotes/origin/main 'git symbolic-ref refs/remotes/origin/main refs/heads/wip'
			not git symbolic-ref -q refs/remotes/origin/main; git rev-parse origin/main wip`
	}
	each(t, "", cases)
}

// newestGit returns the folder of the newest git in the kit, or "" if micromamba has installed none.
func newestGit() string {
	installs := must(filepath.Glob(kit + "/tools/git-*/env"))
	if len(installs) == 0 {
		return ""
	}
	return installs[len(installs)-1]
}
