package e2e

import "testing"

// workday is a project with husky, Git LFS, a submodule that is not checked out, and a branch with another hook.
const workday = `
trap 'cat ~/said >&2' EXIT
mkdir -p ~/.config/boxenv; echo 'files.write = ["~/remotes"]' >~/.config/boxenv/config.toml
git lfs install --skip-repo; git lfs track '*.bin'; printf '%s\n' node_modules .venv .trees '*.ran' >.gitignore
mkdir vendor; tar -czf vendor/husky.tgz -C ` + kit + `/tools/agents/lib/node_modules husky
put package.json '{"name": "app", "scripts": {"prepare": "husky"}, "devDependencies": {"husky": "file:vendor/husky.tgz"}}'
install='npm install --offline --no-audit --no-fund'; $install; test "$(git config core.hooksPath)" = .husky/_
put .husky/pre-commit 'echo main >hook.ran'; put .husky/pre-push 'git lfs pre-push "$@"'
(cd; put w/tool.py 'def main(): print("tool works")'; i=w/tool-1.dist-info
put $i/METADATA $'Metadata-Version: 2.1\nName: tool\nVersion: 1'; put $i/WHEEL $'Wheel-Version: 1.0\nRoot-Is-Purelib: true'
put $i/entry_points.txt $'[console_scripts]\ntool = tool:main'; touch $i/RECORD
cd w; python3 -m zipfile -c ~/app/vendor/tool-1-py3-none-any.whl *)
boxenv init; submodule; (project extra)
git switch -qc strict; put .husky/pre-commit 'echo strict >hook.ran'; put .husky/commit-msg true; commit strict; git push -qu origin strict
git switch -q main; git submodule -q deinit lib; rm -rf .git/modules node_modules
`

// chores are in the order of a day. Each has what a box does, and what the host must find afterwards.
var chores = []struct{ inBox, after string }{
	{`$install`, `test -x node_modules/.bin/husky; grep boxenv .husky/_/pre-commit; git diff --quiet`},
	{`python3 -m venv .venv; .venv/bin/pip install -q --no-index vendor/*.whl`, `.venv/bin/tool | grep 'tool works'`},
	{`git submodule update --init`, `grep hello lib/file.txt; git submodule status | grep '^ .* lib'`},
	{`git switch strict; git commit --allow-empty -m Strict; grep strict hook.ran`,
		`grep strict .husky/pre-commit; test -e .husky/commit-msg`},
	{`git switch main; git commit --allow-empty -m Main; grep main hook.ran`,
		`grep main .husky/pre-commit; not test -e .husky/commit-msg`},
	{`git switch strict; git switch -; git switch -c topic`, `git diff --quiet`},
	{`git submodule add ~/remotes/extra.git extra; git commit -m Extra`,
		`grep hello extra/file.txt; git ls-files -v extra | grep '^H'`},
	{
		`seq 2000 >new.bin; git add new.bin; git commit -m Large; git push -u origin topic; rm new.bin; git checkout new.bin`,
		`seq 2000 | cmp new.bin; git lfs fsck; find ~/remotes/app.git/lfs -name "$(sha256sum <new.bin | cut -c-64)" | grep .`,
	},
	{`git worktree add .trees/fix; (cd .trees/fix; echo fix >>file.txt; git commit -am Fix)`,
		`git -C .trees/fix diff --quiet; git log -1 fix | grep Fix`},
	{`rm -r .git/lfs/objects new.bin; git lfs pull`, `seq 2000 | cmp new.bin`},
}

func TestADaysWorkRaisesNoAlarm(t *testing.T) {
	once(t)
	run := func(inBox, after string) string {
		return `quietly "export GIT_ALLOW_PROTOCOL=file; install='$install'; "'` + inBox + "'\n" + after + "\n"
	}
	const evening = `test -z "$(git status --porcelain)"; git fsck --no-dangling
		rm hook.ran; git commit -q --allow-empty -m Evening; grep main hook.ran; boxenv review`
	apart, together := "", ""
	for _, chore := range chores {
		apart, together = apart+run(chore.inBox, chore.after), together+chore.inBox+"\n"
	}
	each(t, "", map[string]string{
		"a box for each chore": workday + apart + evening,
		"one box":              workday + run(together, chores[len(chores)-1].after) + evening,
	})
}
