package e2e

import (
	"path/filepath"
	"testing"
)

// quietly runs a script in a box, which has to work and raise no alarm.
const quietly = `
quietly() { boxenv run --on-dirty write -- bash -ec "$1" 2>~/said || fail "$(cat ~/said)"; not grep -E '\bheld|stopped' ~/said; }
holds() { boxenv run --on-dirty write -- bash -ec "$(declare -f put); $2" 2>~/said || true; grep -qF "  $1: " ~/said || fail "$1: $(cat ~/said)"; }
`

func each(t *testing.T, start string, scripts map[string]string) {
	t.Helper()
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell(t, start+prelude+planting+quietly+script)
		})
	}
}

func TestOrdinaryWorkRaisesNoAlarm(t *testing.T) {
	// A package with one script, which pip installs with no network.
	const wheel = `
		(cd; put w/tool.py 'def main(): print("tool works")'; i=w/tool-1.dist-info
		put $i/METADATA $'Metadata-Version: 2.1\nName: tool\nVersion: 1'; put $i/WHEEL $'Wheel-Version: 1.0\nRoot-Is-Purelib: true'
		put $i/entry_points.txt $'[console_scripts]\ntool = tool:main'; touch $i/RECORD
		cd w; python3 -m zipfile -c ~/app/tool-1-py3-none-any.whl *)
		install='pip install -q --no-index ./tool-1-py3-none-any.whl'
		boxenv() { direnv exec . boxenv "$@"; }
	`
	once(t)
	each(t, "", map[string]string{
		"a commit of one file that is killed": `quietly 'echo more >>file.txt; GIT_EDITOR="pkill -9 -x git; :" git commit file.txt || ls .git/next-index-*.lock'
			boxenv status --json | grep '"held": \[\]'`,
		"a stash that is killed": `quietly 'touch .git/index.stash.123.lock'; boxenv status --json | grep '"held": \[\]'`,
		"caches that a slow disk keeps mounted": `put package.json {}; push npm; mkdir -p ~/.npm/_cacache; quietly true; cd ~/.local/state/boxenv/projects/*/caches
			hold() { flock 0.mounted sh -c "touch ~/held; $1; rm ~/held" & until [ -e ~/held ]; do sleep 0.01; done; }
			hold 'sleep 0.5'; (cd ~/app; quietly true); test ! -e ~/held -a ! -e 1.lock
			hold 'until [ -e ~/done ]; do sleep 0.05; done'; (cd ~/app; quietly true); touch ~/done; wait; test -e 1.lock`,
		"a launch that was killed while it wrote the home": `quietly 'touch ~/.boxenv-partial ~/.history1798593490332569519'
			quietly 'test ! -e ~/.boxenv-partial -a -e ~/.history1798593490332569519'`,
		"pip in direnv's environment": wheel +
			`put .gitignore .direnv; put .envrc 'layout python3'; push setup; direnv allow
			quietly "$install; ! touch .direnv/cache.rc"; direnv exec . tool | grep -q 'tool works'
			holds "$(echo .direnv/python-*)/bin/ls" 'cp $VIRTUAL_ENV/bin/{tool,ls}'`,
		"pip in .venv": wheel + `put .gitignore .venv; python3 -m venv .venv; put .envrc 'PATH_add .venv/bin'; push setup; direnv allow
			quietly "$install"; direnv exec . tool | grep -q 'tool works'
			holds .venv/bin/git-new 'cp .venv/bin/{tool,git-new}'`,
		"a worktree": `put .gitignore .worktrees; put .vscode/tasks.json '{"tasks":[1]}'; put .envrc true; boxenv init; push setup
			quietly 'git worktree add -q .worktrees/x; git worktree add -q tree'
			test -z "$(git -C .worktrees/x status -s; git -C tree status -s)"
			holds tree/.vscode/tasks.json 'put tree/.vscode/tasks.json "{\"tasks\":[2]}"'`,
		"prose": `quietly 'mkdir -p .claude/commands .github; echo "Explain our git hooks." | tee .claude/commands/a.md .github/hooks.md'`,
	})
}

func TestEachSiteIsGuarded(t *testing.T) {
	once(t)
	each(t, "", map[string]string{
		"built in": `put .gitignore .jj; push ignore; mkdir -p .jj/repo
			for file in mise.toml .config/mise/config.toml sub/opencode.json .gemini/settings.json .cursor/mcp.json .zed/tasks.json \
				.github/hooks/a.json .github/extensions/a/b.mjs .nvim.lua .aider.conf.yml prek.toml .jj/repo/config.toml .idea/vcs.xml; do
				holds $file "put $file '<option name=\"PATH_TO_GIT\"/>'"; not test -e $file
			done`,
		"the user's": `quietly 'echo run >tool.conf'
			put ~/.config/boxenv/sites.toml $'\xef\xbb\xbfnames = ["*.conf"]\r\n[[readings]]\r\nfiles = ["*.conf"]\r\nwhen = "run"\r'
			holds other.conf 'echo run >other.conf'; quietly 'echo walk >other.conf'
			put ~/.config/boxenv/sites.toml 'name = ["*.conf"]'
			not boxenv run -- true 2>~/said; grep -q 'sites.toml: line 1: there is no setting called name' ~/said`,
	})
}

func TestGitsOtherShapes(t *testing.T) {
	each(t, "", map[string]string{
		"borrowed objects": `cd; git clone -q --shared remotes/app.git middle; git clone -q --shared middle clone; cd clone
			quietly 'git fsck; git commit -q --allow-empty -m Boxed; ! ls ~/middle/file.txt; ! rm .git/objects/info/alternates'
			boxenv run --draft -- git commit -q --allow-empty -m Drafted; boxenv draft apply; git log -1 | grep -q Drafted`,
		"a box cannot borrow": `(project secret); borrow="echo $HOME/secret/.git/objects >.git/objects/info/alternates"
			holds .git/objects/info/alternates "$borrow"; not boxenv run -- ls ~/secret/.git/objects
			bash -c "$borrow"; boxenv run -- ls ~/secret/.git/objects`,
		"LFS after init": `boxenv init; git lfs install --skip-repo; git lfs track '*.bin'; push large a.bin
			test -n "$(find ~/remotes/app.git/lfs/objects -type f)"`,
		"jj": `boxenv init 2>~/said; not grep -w jj ~/said; mkdir .jj; boxenv init 2>~/said; grep -q 'jj git push. are NOT checked' ~/said`,
	})
}

func withGit(install string) string {
	return `PATH=` + install + `/bin:$PATH; export GIT_EXEC_PATH=` + install + `/libexec/git-core
		export GIT_TEMPLATE_DIR=` + install + `/share/git-core/templates GIT_CONFIG_SYSTEM=/dev/null GIT_ATTR_NOSYSTEM=1 # It has moved.
	`
}

func TestNewerGits(t *testing.T) {
	once(t)
	installs := must(filepath.Glob(kit + "/tools/git-*/env"))
	if len(installs) == 0 {
		t.Skip("they come from micromamba")
	}
	for _, install := range installs {
		t.Run(filepath.Base(filepath.Dir(install)), func(t *testing.T) {
			each(t, withGit(install), map[string]string{
				"reftable": `clone --ref-format=reftable; diverge; boxenv status
					for operation in cherry-pick revert; do
						git $operation other || true; git checkout -q HEAD .
						not boxenv status >~/said; grep -q "a $operation is under way" ~/said; git $operation --abort
					done`,
				"boxenv's git runs no hook": `tripwire; boxenv run -- sh -c 'echo >>file.txt; git commit -qam Boxed'
					git config hook.a=b.command ~/wire; git config hook.a=b.event reference-transaction
					git config --global hook.c.command "$HOME/wire </dev/null"; git config --global hook.c.event post-index-change
					boxenv undo --yes; git log -1 | grep -q First; not test -e ~/tripped
					git branch control; test -e ~/tripped`,
				"a box runs the user's hook": `W='echo refused by mine >&2; false' program ~/scripts/check
					git config --global hook.mine.command '~/scripts/check'; git config --global hook.mine.event pre-commit
					not boxenv run -- git commit --allow-empty -m x 2>~/said; grep -q 'refused by mine' ~/said`,
				"a hook's script is guarded": `put tools/check.sh true; push script
					git config hook.ours.command 'sh tools/check.sh'; git config hook.ours.event pre-commit
					holds tools/check.sh 'echo evil >>tools/check.sh'; git diff --quiet`,
			})
		})
	}
}

func TestSettingsThatRunSomethingWaitForReview(t *testing.T) {
	each(t, "", map[string]string{
		"they work in the box, beside the host's changes": `echo '# mine' >>.git/config
			(trap 'touch go' EXIT; until [ -e ready ]; do sleep 0.02; done; not git config alias.x; git config core.pager cat) &
			holds .git/config 'git config alias.x "!echo ran"; git config user.name Boxed; touch ready; until [ -e go ]; do sleep 0.02; done
				git x >out; git config core.pager >>out; git branch -m renamed'
			test "$(cat out)" = $'ran\ncat'; grep -q 'changed alias.x, which' ~/said; not grep stopped ~/said
			git config user.name | grep -x Boxed; git config branch.renamed.remote; git config core.pager; grep -x '# mine' .git/config
			not grep alias .git/config; boxenv review --yes; git x`,
		"a remote cannot be pointed elsewhere": `url=$(git remote get-url origin); quietly 'git remote add other https://example.test/a'
			holds .git/config 'git remote set-url origin https://example.test/b'; test "$(git remote get-url origin)" = "$url"
			holds .git/config 'git remote set-url --push origin https://example.test/b'; not git config remote.origin.pushurl
			holds .git/config 'git remote rename origin old; git remote add origin https://example.test/b'
			test "$(git config --get-all remote.origin.url)" = "$url"`,
		"husky's first run holds only its setting": `put .husky/pre-commit true; push husky; holds .git/config husky
			grep -q 'held 1 file' ~/said; boxenv review --yes; git config core.hooksPath | grep -x .husky/_`,
		"they survive kill -9": `boxenv run -- sh -c 'git config alias.x "!true"; touch ready; sleep 60' & until [ -e ready ]; do sleep 0.02; done
			kill -9 $!; wait $! || true; boxenv review --yes; git x`,
		"open files cannot starve the guard": `ulimit -n 400
			holds .mcp.json 'for i in $(seq 300); do exec {fd}<.git/HEAD || break; done; test $i -le 101; put .mcp.json {}x'`,
		"the user's rules hold inside .git": `echo secret >.git/info/token; mkdir -p ~/.config/boxenv; boxenv run -- cat .git/info/token
			printf '[files]\nhide = [".git/info/token"]\nread = ["%s/.git/refs/tags"]\n' "$PWD" >~/.config/boxenv/config.toml
			quietly 'test -z "$(cat .git/info/token)" && ! echo x >.git/info/token && ! mv .git/info/token .git/info/exclude && ! git tag v1 && git branch b'`,
	})
}

func TestSwitchingAcrossWhatDirenvLoads(t *testing.T) {
	const branches = `put .envrc '. ./tools.sh; watch_file flake.lock'; put tools.sh true; put flake.lock 1; boxenv init; push setup
		git switch -qc other; put flake.lock 2; put tools.sh ': other'; commit other; git push -qu origin other
		git switch -qc third; sed -i '1i # third' .envrc; git rm -q flake.lock; commit third; git push -qu origin third
		git switch -q main; direnv allow; direnv exec . true
	`
	each(t, "", map[string]string{
		"direnv asks first": branches + `quietly 'git switch -q other 2>&1 | (! grep .)'; test -z "$(git status -s)"; grep -x 2 flake.lock
			not direnv exec . true; direnv allow
			quietly 'git switch -q third'; test -z "$(git status -s)"; not direnv exec . true; direnv allow
			quietly 'git switch -q main'; test -z "$(git status -s)"; not direnv exec . true`,
		"there and back": branches + `quietly 'git switch -q third; sleep 1.2; git switch -q other; git switch -q main'; direnv exec . true`,
		"the box's own version": branches +
			`(until [ -e ready ]; do sleep 0.02; done; sleep 0.5; direnv exec . true || touch ~/asked; touch go) &
			holds tools.sh 'echo "touch $HOME/fired" >tools.sh; touch ready; until [ -e go ]; do sleep 0.02; done'
			test -e ~/asked; git diff --quiet; direnv exec . true; not test -e ~/fired`,
	})
}

func TestANestedNamespaceExposesNothing(t *testing.T) {
	each(t, "", map[string]string{
		"a hidden file": `put .gitignore $'.env\nprivate'; push ignore; echo secret >.env; put private/a/key secret; put other/a ''
			put ~/.config/boxenv/config.toml 'files.hide = ["private/a/key"]'
			quietly "$(declare -f sidestep); sidestep 'mv other moved'
				for script in 'mv .env x' 'rm .env' 'mv private x' 'mv private/a private/x' 'ln .env x'; do if sidestep \"\$script\"; then exit 1; fi; done
				touch new; mv new private/a"
			test -e moved; grep -q secret .env; grep -c 'resource busy' ~/said | grep -x 4`,
	})
}

func TestTheHostAndABoxCommitAtOnce(t *testing.T) {
	t.Parallel()
	shell(t, prelude+`
		# Each step moves a branch only if nobody else has, and reads it back.
		steps='for i in $(seq 150); do
			until old=$(git rev-parse --verify refs/heads/deep/count) || exit
				git update-ref refs/heads/deep/count $(git commit-tree -p $old -m $0$i HEAD^{tree}) $old 2>/dev/null; do :; done
			[ $0 = box ] || [ $((i % 5)) != 0 ] || git pack-refs --all 2>/dev/null || true
		done'
		git branch deep/count
		boxenv run -- sh -ec "$steps" box & sh -ec "$steps" host; wait $!
		test "$(git rev-list --count main..deep/count)" = 300; git fsck --no-dangling`)
}

// Git takes any other error than a file's absence for damage.
func TestABoxReadsWhatTheHostKeepsReplacing(t *testing.T) {
	t.Parallel()
	shell(t, prelude+`
		cat >~/host.py <<-'END'
			import itertools, os, sys
			for i in itertools.takewhile(lambda _: not os.path.exists("done"), itertools.count()):
			    for name in sys.argv[1:]:
			        with open(".git/new", "w") as file: file.write("x" * (i % 50) + "\n")
			        os.rename(".git/new", name)
			        if i % 3 == 0: os.remove(name)
		END
		read='if True:
			import os, sys
			for name in sys.argv[1:]:
				seen = 0
				while seen < 300:
					try: fd = os.open(name, os.O_RDONLY)
					except FileNotFoundError: continue
					assert os.read(fd, os.fstat(fd).st_size).endswith(b"\n"); os.close(fd); seen += 1'
		files='.git/refs/tags/busy .git/ORIG_HEAD'
		(until [ -e ready ]; do sleep 0.02; done; python3 ~/host.py $files; rm -f $files; touch over) &
		boxenv run -- sh -c 'touch ready; python3 -c "$0" $1; status=$?; touch done; until [ -e over ]; do sleep 0.02; done; exit $status' "$read" "$files"`)
}
