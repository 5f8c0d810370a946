package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"boxenv/internal/gate"
)

// Shell functions for the states below, each of which starts in a clean, pushed project.
const prelude = makeProject + `
commit() { echo "$1" >>"${2:-file.txt}"; git add -A; git commit -qm "$1"; }
push() { commit "$@"; git push -q; }
clone() { cd; git clone -q "$@" "file://$HOME/remotes/app.git" clone; cd clone; }
submodule() { (project lib); git submodule -q add "$HOME/remotes/lib.git" lib; push submodule; }
diverge() { git switch -qc other; commit theirs; git push -qu origin other; git switch -q main; push ours; }
teammate() { (clone; push teammate); }
remote() { mkdir -p ~/.config/boxenv; echo 'gate.verify = "remote"' >~/.config/boxenv/config.toml; }
tripwire() { printf '#!/bin/sh\ntouch "$HOME/tripped"\ncat\n' >~/wire; chmod +x ~/wire; }
project app
`

// states are repository states, with the gate's reasons for each and something that it must name.
var states = []struct{ name, script, reasons, names string }{
	{"clean", ``, "", "main is pushed"},
	{"modified", `echo x >>file.txt`, "uncommitted", "modified   file.txt"},
	{"same size and time", `cp -p file.txt ~/old; echo HELLO >file.txt; touch -r ~/old file.txt`, "uncommitted",
		"file.txt"},
	{"touched only", `touch -d tomorrow file.txt`, "", ""},
	{"deleted", `rm file.txt`, "uncommitted", "deleted    file.txt"},
	{"staged", `echo x >new; git add new`, "uncommitted", "staged     new"},
	{"staged then reverted", `echo x >>file.txt; git add -u; echo hello >file.txt`, "uncommitted", "file.txt"},
	{"intent to add", `echo x >new; git add -N new`, "uncommitted", "new"},
	{"renamed", `git mv file.txt 'new name'`, "uncommitted", "new name"},
	{"mode changed", `chmod +x file.txt`, "uncommitted", "file.txt"},
	{"mode changed, not tracked", `git config core.fileMode false; chmod +x file.txt`, "", ""},
	{"became a link", `ln -sf /etc/passwd file.txt`, "uncommitted", "file.txt"},
	{"untracked", `touch new`, "uncommitted", "untracked  new"},
	{"untracked in a folder", `mkdir -p a/b; touch a/b/c`, "uncommitted", "a/"},
	{"untracked, odd name", `touch -- "-a b
# c"`, "uncommitted", "-a b"},
	{"untracked, status told not to show", `git config status.showUntrackedFiles no; touch new`, "uncommitted", "new"},
	{"untracked repository", `git init -q inner`, "uncommitted", "inner/"},
	{"empty folder", `mkdir empty`, "", ""},
	{"unreadable folder", `mkdir shut; touch shut/work; chmod 0 shut`, "error", "shut"},
	{"ignored", `push '*.log' .gitignore; touch a.log`, "", ""},
	{"ignored by info/exclude", `echo new >>.git/info/exclude; touch new`, "", ""},
	{"ignored by the user", `mkdir -p ~/.config/git; echo new >~/.config/git/ignore; touch new`, "", ""},
	{"ignored through includeIf", `echo new >~/ignore; git config -f ~/extra core.excludesFile ~/ignore
		git config --global includeIf.gitdir:~/app/.path ~/extra; touch new`, "", ""},
	{"ignore negated", `printf '*.log\n!keep.log\n' >.gitignore; push x; touch keep.log`, "uncommitted", "keep.log"},
	{"tracked though ignored", `push file.txt .gitignore; echo x >>file.txt`, "uncommitted", "file.txt"},
	{"line ends converted", `git config core.autocrlf true; rm file.txt; git checkout -q .; touch -d tomorrow file.txt`,
		"", ""},
	{"clean filter", `git config filter.up.clean 'tr a-z A-Z'; echo 'f filter=up' >.gitattributes; push text f; touch -d tomorrow f`, "", ""},
	{"a filter that boxenv does not run",
		`git config filter.up.clean 'tr a-z A-Z | cat'; echo 'f filter=up' >.gitattributes; push text f
		touch -r f .git/index`, "", ""},
	{"an edit behind such a filter", `git config filter.up.clean 'tr a-z A-Z | cat'; echo 'f filter=up' >.gitattributes; push text f
		touch -r f ~/time; sleep .02; echo next >f; touch -r ~/time f .git/index`, "uncommitted", "modified   f"},
	{"touched behind such a filter", `git config filter.up.clean 'tr a-z A-Z | cat'; echo 'f filter=up' >.gitattributes; push text f
		sleep .02; touch -d tomorrow f`, "uncommitted", "may only seem modified"},
	{"LFS", `git lfs install --local >/dev/null; git lfs track big >/dev/null; push data big; touch -d tomorrow big`,
		"", ""},
	{"assume-unchanged", `git update-index --assume-unchanged file.txt`, "", ""},
	{"assume-unchanged, modified", `git update-index --assume-unchanged file.txt; echo x >>file.txt`, "uncommitted",
		"file.txt"},
	{"assume-unchanged, deleted", `git update-index --assume-unchanged file.txt; rm file.txt`, "uncommitted",
		"file.txt"},
	{"assume-unchanged link", `ln -s a link; push x; git update-index --assume-unchanged link`, "", ""},
	{"assume-unchanged link, changed", `ln -s a link; push x; git update-index --assume-unchanged link; ln -sf b link`,
		"uncommitted", "link"},
	{"skip-worktree, modified", `git update-index --skip-worktree file.txt; echo x >>file.txt`, "uncommitted",
		"file.txt"},
	{"sparse checkout", `mkdir a b; touch a/1 b/2; push x; git sparse-checkout set --sparse-index a`, "", ""},
	{"sparse checkout, modified", `mkdir a b; touch a/1 b/2; push x; git sparse-checkout set a; echo x >a/1`,
		"uncommitted", "a/1"},
	{"split index, version 4", `git update-index --index-version 4 --split-index`, "", ""},
	{"index locked", `touch .git/index.lock`, "", ""},
	{"packed refs", `git gc -q`, "", ""},
	{"sha256", `export GIT_DEFAULT_HASH=sha256; project new`, "", ""},
	{"sha256, unpushed", `export GIT_DEFAULT_HASH=sha256; project new; commit mine`, "unpushed", "mine"},
	{"GIT_DIR leads elsewhere", `(project other); touch new; export GIT_DIR=~/other/.git GIT_WORK_TREE=~/other`,
		"uncommitted", "new"},
	{"core.worktree leads elsewhere", `(project other); git config core.worktree ~/other; touch new`, "uncommitted",
		"new"},
	{"from a subfolder", `touch new; mkdir sub; cd sub`, "uncommitted", "new"},

	{"merge conflict", `diverge; ! git merge -q other`, "in-progress uncommitted", "conflicted file.txt"},
	{"merge with nothing to show", `diverge; git merge -q -s ours --no-commit other`, "in-progress", "a merge"},
	{"rebase paused", `push two; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi HEAD~`, "in-progress", "a rebase"},
	{"cherry-pick", `diverge; ! git cherry-pick other; git checkout -q HEAD .`, "in-progress", "cherry-pick"},
	{"revert", `push two; git revert -n HEAD; git checkout -q HEAD .`, "in-progress", "revert"},
	{"am", `diverge; ! git format-patch -1 other --stdout | git am -q`, "in-progress", "git am"},
	{"bisect", `git bisect start`, "in-progress", "bisect"},

	{"unpushed", `commit one; commit two`, "unpushed", "2 commits"},
	{"amended", `git commit -q --amend -m reworded`, "unpushed", "reworded"},
	{"unpushed and modified", `commit one; touch new`, "uncommitted unpushed", ""},
	{"behind", `teammate; git fetch -q`, "", ""},
	{"diverged", `teammate; git fetch -q; commit mine`, "unpushed", "mine"},
	{"new branch", `git switch -qc topic`, "", "topic is pushed"},
	{"new branch with a commit", `git switch -qc 'a;b'; commit mine`, "no-upstream", "git push -u origin 'a;b'"},
	{"pushed without -u", `git switch -qc topic; commit mine; git push -q origin topic`, "", ""},
	{"pushed to a second remote", `git init -q --bare ~/fork; git remote add fork ~/fork; commit mine; git push -q fork main`, "", ""},
	{"upstream is a local branch", `commit mine; git switch -qc topic --track main`, "no-upstream", "mine"},
	{"upstream deleted", `git switch -qc topic; commit mine; git push -qu origin topic; git push -q origin :topic`,
		"unpushed", "mine"},
	{"pushed as a tag only", `commit mine; git tag v1; git push -q origin v1`, "unpushed", "mine"},
	{"tracking ref of no remote", `commit mine; git update-ref refs/remotes/gone/main HEAD`, "unpushed", "mine"},
	{"detached", `push two; git switch -qd HEAD~`, "", "HEAD is pushed"},
	{"detached with a commit", `git switch -qd; commit mine`, "unpushed", "detached"},
	{"stash", `echo x >>file.txt; git stash -q`, "", "the stash is not pushed"},
	{"another branch unpushed", `git branch old; git switch -qc topic; commit mine; git switch -q main; push two`, "",
		"branch topic is not pushed"},
	{"no remote", `git remote remove origin`, "no-remote", ""},
	{"remote inside the project", `git init -q --bare .git/copy; git remote set-url origin .git/copy; git push -q`,
		"no-remote", ""},
	{"no commit", `git init -q ~/new; cd ~/new`, "no-commit", ""},
	{"orphan branch", `git switch -q --orphan new`, "no-commit", ""},
	{"no repository", `mkdir ~/new; cd ~/new; boxenv init`, "no-repository", ""},
	{"damaged index", `echo damaged >.git/index`, "error", "index"},
	{"damaged HEAD", `echo damaged >.git/HEAD`, "error", ""},
	{"damaged config", `echo '[' >>.git/config`, "error", "config"},

	{"shallow clone", `push two; clone --depth 1`, "", ""},
	{"partial clone", `git -C ~/remotes/app.git config uploadpack.allowFilter true; clone --filter=blob:none`, "", ""},
	{"single-branch clone, pushed", `clone --single-branch; git switch -qc topic; commit mine; git push -qu origin topic`, "", ""},
	{"single-branch clone, unpushed", `clone --single-branch; git switch -qc topic; commit mine`, "no-upstream",
		"mine"},
	{"worktree of a bare clone", `clone --bare; git worktree add -q ~/tree main; cd ~/tree`, "", ""},
	{"worktree of a bare clone, unpushed", `clone --bare; git worktree add -q ~/tree main; cd ~/tree; commit mine`,
		"no-upstream", "mine"},
	{"linked worktree", `git worktree add -q ~/tree; touch new; cd ~/tree`, "", ""},
	{"linked worktree, modified", `git worktree add -q ~/tree; cd ~/tree; touch new`, "uncommitted", "new"},
	{"ignored worktree inside, modified", `push trees .gitignore; git worktree add -q trees/a; touch trees/a/new`,
		"uncommitted", "in trees/a"},

	{"submodule", `submodule`, "", ""},
	{"submodule not checked out", `submodule; clone`, "", ""},
	{"submodule not checked out, with a file", `submodule; clone; touch lib/work`, "uncommitted", "lib/"},
	{"submodule modified", `submodule; echo x >>lib/file.txt`, "uncommitted", "in lib"},
	{"submodule ignored, untracked", `submodule; git config submodule.lib.ignore all; touch lib/new`, "uncommitted",
		"in lib"},
	{"submodule ignored, moved", `submodule; git config submodule.lib.ignore all; (cd lib; push x)`, "uncommitted",
		"lib"},
	{"submodule unpushed", `submodule; (cd lib; commit inner); push outer`, "unpushed", "inner"},
	{"submodule in a submodule", `(project deep); submodule; (cd lib; git submodule -q add ~/remotes/deep.git deep; push x); push y
		touch lib/deep/new`, "uncommitted", "in lib/deep"},
	{"inside a submodule", `submodule; boxenv init; touch new; cd lib`, "uncommitted", "new"},

	{"fsmonitor does not run", `tripwire; git config core.fsmonitor ~/wire`, "", ""},
	{"index hook does not run", `tripwire; cp ~/wire .git/hooks/post-index-change; touch -d tomorrow file.txt`, "", ""},
	{"submodule's programs do not run", `submodule; tripwire; git -C lib config core.fsmonitor ~/wire; git -C lib config filter.x.clean ~/wire
		mkdir -p .git/modules/lib/info; echo '* filter=x' >.git/modules/lib/info/attributes; touch -d tomorrow lib/file.txt`, "", ""},

	{"remote confirms", `remote`, "", ""},
	{"remote has moved ahead", `remote; teammate`, "", ""},
	{"remote was rewound", `push mine; git -C ~/remotes/app.git update-ref refs/heads/main main~; remote`, "unpushed",
		"mine"},
	{"remote was rewound, unasked", `push mine; git -C ~/remotes/app.git update-ref refs/heads/main main~`, "", ""},
	{"remote is gone", `remote; rm -rf ~/remotes`, "error", "cannot ask the remote origin"},
}

func TestGateVerdicts(t *testing.T) {
	once(t)
	for _, state := range states {
		t.Run(state.name, func(t *testing.T) {
			t.Parallel()
			home, output := shell(t, "{\n"+prelude+state.script+`
				} >&2
				snapshot() { find . -path '*/objects' -prune -o -path '*/lfs' -prune -o -type f -printf '%p %T@\n' 2>/dev/null | sort; }
				snapshot >~/before
				boxenv status --json && touch ~/zero
				snapshot | diff ~/before - >&2`)
			var status struct {
				MayWrite bool `json:"may_write"`
				Gate     gate.Verdict
			}
			if err := json.Unmarshal(output, &status); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
			var codes []string
			for _, reason := range status.Gate.Reasons {
				codes = append(codes, string(reason.Code))
			}
			_, exitErr := os.Stat(filepath.Join(home, "zero"))
			clean := state.reasons == ""
			if !slices.Equal(codes, strings.Fields(state.reasons)) || status.MayWrite != clean ||
				(exitErr == nil) != clean ||
				!strings.Contains(string(output), state.names) {
				t.Errorf("want the reasons %q naming %q, got %s", state.reasons, state.names, output)
			}
			if _, err := os.Stat(filepath.Join(home, "tripped")); err == nil {
				t.Error("the gate ran a program that the repository names")
			}
			if strings.Contains(state.script, "tripwire") {
				shell(t, prelude+state.script+"\ngit status </dev/null; test -e ~/tripped") // Plain git does run it.
			}
		})
	}
}
