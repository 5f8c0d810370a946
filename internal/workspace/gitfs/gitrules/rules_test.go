package gitrules

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitindex"
)

var example = Rules{
	Project:      gitdir.Layout{Root: "/p", Dir: "/p/.git", Common: "/p/.git"},
	Served:       []string{"/p/.git", "/p/lib", "/p/tools"},
	Repositories: []string{"/p/.git", "/p/.git/worktrees/w", "/p/.git/modules/old/hooks"},
	Empty:        []string{"/p/lib"},
	Programs:     []string{"/p/tools/git/hooks", "/p/.git/info/exclude"},
	Fixed:        []string{"/p/.git/worktrees/far"},
	Hidden:       []string{"/p/tools/private/key"},
}

func TestClasses(t *testing.T) {
	for want, paths := range map[Class]string{
		Inert: `.git/objects/ab/cd .git/refs/heads/config .git/refs/heads/a.lock .git/refs/remotes/o/HEAD
			.git/logs/HEAD .git/FETCH_HEAD .git/packed-refs.lock .git/hooks/x.sample .git/rebase-apply/0001
			.git/modules/a/b/refs/heads/hooks/x .git/worktrees/new/gitdir .git/reftable/tables.list .git/lfs/objects/a
			.git/modules/old/hooks/objects/ab`,
		Unknown: `.git/commondir .git/CONFIG .git/Hooks/x .git/remotes/origin .git/branches/origin
			.git/objects/info/alternates .git/objects/x/HEAD .git/modules/a/objects/x/head
			.git/modules/a/logs/refs/x/HEAD .git/modules/a/logs/config .git/modules/a/refs/remotes/o/refs
			.git/modules/a/refs/remotes/o/commondir .git/worktrees/w/objects .git/worktrees/w/config
			.git/rebase-merge/other .git/objects.lock lib/.git/config lib/.GIT`,
		Folder: `.git .git/objects .git/refs .git/modules/a .git/modules/a/b .git/modules/HEAD .git/worktrees/new
			.git/info lib tools/git tools/private`,
		Lock: `.git/HEAD.lock .git/config.lock .git/index.lock .git/modules/a/config.lock
			.git/rebase-merge/git-rebase-todo.lock`,
		Simple: `.git/HEAD .git/worktrees/new/commondir .git/modules/a/b/HEAD .git/rebase-merge/strategy
			.git/sequencer/opts`,
		Config: `.git/config .git/worktrees/w/config.worktree .git/modules/a/modules/b/config
			.git/modules/old/hooks/config`,
		Index:       `.git/index .git/worktrees/new/index .git/modules/a/worktrees/b/index`,
		SharedIndex: `.git/sharedindex.0123`,
		Todo:        `.git/rebase-merge/git-rebase-todo .git/sequencer/todo`,
		Pointer:     `lib/.git`,
		Program: `.git/hooks/pre-commit .git/modules/a/hooks/x .git/worktrees/w/gitdir .git/info/exclude
			tools/git/hooks/x`,
		Free:   `lib/a lib/inner/.git/config tools/build.sh`,
		Fixed:  `.git/worktrees/far/HEAD`,
		Hidden: `tools/private/key`,
	} {
		for _, path := range strings.Fields(paths) {
			if got := example.Classify("/p/" + path); got != want {
				t.Errorf("%s is of class %d, not %d", path, got, want)
			}
		}
	}
}

func TestContents(t *testing.T) {
	const list = ".git/rebase-merge/git-rebase-todo"
	for _, c := range []struct {
		path, was, now string
		want           bool
	}{
		{".git/HEAD", "", "ref: refs/heads/a\n", true},
		{".git/HEAD", "", strings.Repeat("a", 64) + "\n", true},
		{".git/HEAD", "", "", false},
		{".git/HEAD", "", "ref: other\n", false},
		{".git/worktrees/a/commondir", "", "../..\n", true},
		{".git/worktrees/a/commondir", "", "../../x\n", false},
		{".git/rebase-merge/strategy", "", "ort\n", true},
		{".git/rebase-merge/strategy", "", "ort\n/../x", false},
		{".git/sequencer/opts", "", "[options]\n\tmainline = 1\n", true},
		{".git/sequencer/opts", "", "[options]\n\tstrategy = x\n", false},
		{".git/rebase-apply/apply-opt", "", " '--whitespace=fix' '-p1'\n", true},
		{".git/rebase-apply/apply-opt", "", " '--build-fake-ancestor=x'\n", false},
		{list, "", "pick 1 exec\n\n# exec\nfixup -C 2\n", true},
		{list, "", "pick 1\n \tx make\n", false},
		{list, "pick 1\nexec make\n", "exec make\n", true},
		{list, "exec make\n", "exec make; evil\n", false},
		{".git/sharedindex.1", "a", "b", false},
		{"lib/.git", "", "gitdir: ../.git/modules/lib\n", true},
		{"lib/.git", "", "gitdir: /p/.git/modules/a/b", true},
		{"lib/.git", "", "gitdir: link/../../.git/modules/lib\n", false},
		{"lib/.git", "", "gitdir: ../.git/modules/lib/objects/x\n", false},
		{"lib/.git", "", "gitdir: ../x/.git/modules/lib\n", false},
	} {
		var was []byte
		if c.was != "" {
			was = []byte(c.was)
		}
		path := "/p/" + c.path
		if example.Accepts(path, example.Classify(path), was, []byte(c.now)) != c.want {
			t.Errorf("%s from %q to %q: want %v", c.path, c.was, c.now, c.want)
		}
	}
}

func TestWhatIsServed(t *testing.T) {
	link := func(target string) *fstest.MapFile {
		return &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)}
	}
	tree := hostfs.Tree{FS: fstest.MapFS{
		"p/.git/config": {}, "p/.git/hooks/a": link("../../scripts/a"), "p/scripts/a": {}, "p/.husky/_/h": {},
		"p/check.sh": {}, "p/lib": {Mode: fs.ModeDir}, "p/tools/x": {}, "p/linked": link("tools"),
		"elsewhere/a": {},
	}}
	for _, c := range []struct{ hooks, link, served, fixed, wide string }{
		{hooks: "/p/.git/hooks", served: "/p/scripts"},
		{hooks: "/p/.husky/_", served: "/p/.husky"},
		{hooks: "/p/tools/absent/hooks", served: "/p/tools"},
		{hooks: "/p/check.sh", fixed: "/p/check.sh"},
		{hooks: "/p/absent/hooks", wide: "/p/absent/hooks"},
		{hooks: "/p/linked", wide: "/p/linked"},
		{hooks: "/elsewhere"},
		{hooks: "/elsewhere", link: "lib", served: "/p/lib"},
		{hooks: "/elsewhere", link: "tools/gone/too", served: "/p/tools"},
		{hooks: "/elsewhere", link: "gone", wide: "/p/gone"},
	} {
		facts := gitfacts.Facts{Layout: example.Project}
		if c.link != "" {
			facts.Index = gitindex.Index{{Mode: "160000", Path: c.link}}
		}
		r := New(tree, facts, gitfacts.Controls{
			Dirs: []string{"/p/.git"}, Configs: []string{"/p/.git/config"}, Hooks: []string{c.hooks},
		})
		c.served = "/p/.git " + c.served
		if c.wide != "" {
			c.served = "/p"
		}
		if !slices.Equal(r.Served, strings.Fields(c.served)) || !slices.Equal(r.Fixed, strings.Fields(c.fixed)) ||
			!slices.Equal(r.Wide, strings.Fields(c.wide)) {
			t.Errorf("%+v: serves %v, fixes %v and is wide for %v", c, r.Served, r.Fixed, r.Wide)
		}
	}
}

func TestWhichRepositoriesAreSubmodules(t *testing.T) {
	r := Rules{Project: gitdir.Layout{Root: "/tree", Common: "/modules/p/.git"}}
	for dir, want := range map[string]bool{
		"": false, "/modules": false, "/worktrees/modules": false, "/worktrees/a": false, "/objects/modules/a": false,
		"/modules/a/b": true, "/worktrees/a/modules/b": true,
	} {
		if r.IsSubmodule(r.Project.Common+dir) != want {
			t.Errorf("%s: want %v", dir, want)
		}
	}
}

// The letter İ, and a byte that is not UTF-8, each have another length in lower case.
func TestNoRepositoryCanBeMadeInAnEmptySubmoduleWhateverItsPath(t *testing.T) {
	for _, submodule := range []string{"/home/İpek/p/lib", "/p/caf\xe9", "/p/Lib"} {
		r := Rules{Empty: []string{submodule}}
		for name, want := range map[string]Class{"/.git": Pointer, "/.git/config": Unknown, "/.GIT": Unknown} {
			if got := r.Classify(submodule + name); got != want {
				t.Errorf("%q is of class %d, not %d", submodule+name, got, want)
			}
		}
	}
}
