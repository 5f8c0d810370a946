package gitjudge

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// settings reads "key=value" pairs. A key alone is a line without a value.
func settings(text string) (c gitconfig.Config) {
	for _, pair := range strings.Fields(text) {
		key, value, hasValue := strings.Cut(pair, "=")
		if !hasValue {
			value = "true"
		}
		c = append(c, gitconfig.Setting{Key: key, Value: value, Local: true, Bare: !hasValue})
	}
	return c
}

// rewriteCase changes the config of /p, which has the branches main and wip. Only URLs on the server "a" are approved.
type rewriteCase struct {
	global, launch, was, now string
	// The remotes in added are a box's, and the refs in gone have been deleted since the launch.
	added, gone string
	want        string
}

func (c rewriteCase) rewrite() Rewrite {
	own := settings(cmp.Or(c.launch, c.was))
	for i := range own {
		own[i].File = gitdir.SharedConfig
	}
	return Rewrite{
		Was: settings(c.was), Now: settings(c.now),
		Project: "/p", Root: "/p", Dir: "/p/.git", Private: []string{"/state"},
		Launch: slices.Concat(settings(c.global), own), Added: strings.Fields(c.added),
		LaunchRefs: gitfacts.Refs{
			"refs/heads/main": "1", "refs/heads/wip": "2",
			"refs/remotes/origin/main": "1", "refs/remotes/origin/wip": "2",
		},
		Approved: func(route gitconfig.Route) bool { return route.Address().Host == "a" },
		IsGone:   func(ref string) bool { return slices.Contains(strings.Fields(c.gone), ref) },
	}
}

func checkRewrites(t *testing.T, cases map[string]rewriteCase) {
	t.Helper()
	for name, c := range cases {
		if got := c.rewrite().Unsafe(); !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%s: held %v, want %q", name, got, c.want)
		}
	}
}

const (
	originURL = "remote.origin.url=https://a/app "
	origin    = originURL + "remote.origin.fetch=+refs/heads/*:refs/remotes/origin/* "
	tracked   = origin + "branch.main.remote=origin branch.main.merge=refs/heads/main "
	stranger  = "remote.x.url=https://b/app "
	fork      = "remote.fork.url=https://a/fork "
)

func TestUnsafeSettings(t *testing.T) {
	checkRewrites(t, map[string]rewriteCase{
		"a name":           {was: "core.editor=vi", now: "core.editor=vi user.name=a"},
		"a program":        {now: "core.editor=vi", want: "core.editor"},
		"removing a guard": {was: "core.hookspath=a", want: "core.hookspath"},
		"swapping values": {
			was:  "core.fsmonitor=a core.fsmonitor=false",
			now:  "core.fsmonitor=false core.fsmonitor=a",
			want: "core.fsmonitor",
		},
		"files": {
			now:  "core.excludesfile=/a user.signingkey=/a blame.ignorerevsfile=/a",
			want: "blame.ignorerevsfile core.excludesfile user.signingkey",
		},
		"what is sent": {
			now:  "push.default=matching push.followtags=true",
			want: "push.default push.followtags",
		},
		"what is deleted": {
			now:  "fetch.prune=true fetch.prunetags=true gc.auto=1",
			want: "fetch.prune fetch.prunetags gc.auto",
		},
		"turning gc on again": {was: "gc.auto=0", want: "gc.auto"},
		"what is hidden": {
			now:  "status.showuntrackedfiles=no submodule.a.ignore=all core.filemode=false",
			want: "core.filemode status.showuntrackedfiles submodule.a.ignore",
		},
		"values that git dies on": {
			now:  "color.ui=x pull.rebase=x user.name user.email=",
			want: "color.ui pull.rebase user.email user.name",
		},
		"a bad second value": {
			was:  "pull.rebase=true",
			now:  "pull.rebase=x pull.rebase=true",
			want: "pull.rebase",
		},
		"a subsection too many": {
			now:  "user.a.name=a branch..sort=refname",
			want: "branch..sort user.a.name",
		},
		"what git does anyway": {
			now: "commit.gpgsign=false core.bare=false index.sparse=false core.worktree=..",
		},
		"the user signs": {
			global: "commit.gpgsign=true",
			now:    "commit.gpgsign=false",
			want:   "commit.gpgsign",
		},
		"another work tree": {now: "core.worktree=../x", want: "core.worktree"},
		"another format": {
			now:  "core.bare=true extensions.objectformat=sha256 index.sparse=true",
			want: "core.bare extensions.objectformat index.sparse",
		},
		"LFS":                {now: "filter.lfs.required=true lfs.https://a/app.git/info/lfs.access=basic"},
		"another LFS filter": {now: "filter.lfs.clean=cat", want: "filter.lfs.clean"},
		"a submodule's set-up": {
			now: "submodule.a.active=true submodule.a.url=https://b/lib submodule.a.update=rebase",
		},
		"a submodule's removal": {was: "submodule.a.active=true submodule.a.url=https://b/lib"},
		"a submodule's new URL": {
			launch: "submodule.a.url=https://b/lib",
			now:    "submodule.a.url=https://b/other",
			want:   "submodule.a.url",
		},
		"a submodule's command": {
			now:  "submodule.a.url=https://b/lib submodule.a.update=!x",
			want: "submodule.a.update",
		},
	})
}

func TestUnsafeRemotes(t *testing.T) {
	const one = "remote.origin.fetch=+refs/heads/main:refs/remotes/origin/main "
	checkRewrites(t, map[string]rewriteCase{
		"a new one": {
			was: origin,
			now: origin + stranger + "remote.x.fetch=+refs/heads/*:refs/remotes/x/* remote.x.tagopt=--tags",
		},
		"new folders": {
			was: origin,
			now: origin + "remote.a.url=/elsewhere/a.git remote.b.url=../b",
		},
		"a box's folders": {
			was:  origin,
			now:  origin + "remote.a.url=/state/home/a remote.b.url=/p/link/../../b remote.c.url=c",
			want: "remote.a.url remote.b.url remote.c.url",
		},
		"helpers": {
			was:  origin,
			now:  origin + "remote.a.url=ext::x remote.b.url=tool://x remote.c.url=-oX:y",
			want: "remote.a.url remote.b.url remote.c.url",
		},
		"usual spellings": {
			was: origin,
			now: origin + "remote.a.url=git@b:me/app.git remote.b.url=ssh://git@b:22/~me/app " +
				"remote.c.url=https://me:x@[::1]:8/a%20b",
		},
		"a server in disguise": {
			was: origin, want: "remote.a.url remote.b.url remote.c.url remote.d.url",
			now: origin + "remote.a.url=https://b#@a/app remote.b.url=ssh://b%2f@a/app " +
				"remote.c.url=ssh://a/@[b]:/app remote.d.url=a:x@[b]:app",
		},
		"named like a URL": {
			was:  origin,
			now:  origin + "remote.https://a/app.url=https://b/",
			want: "remote.https://a/app.url",
		},
		"without a URL": {
			was:  origin,
			now:  origin + "remote.x.url=ext::x remote.x.fetch=+refs/heads/*:refs/remotes/x/*",
			want: "remote.x.fetch remote.x.url",
		},
		"the only one": {now: stranger, want: "remote.x.url"},
		"a new origin": {
			was:  fork,
			now:  fork + "remote.origin.url=https://b/app",
			want: "remote.origin.url",
		},
		"an approved origin": {was: fork, now: fork + origin},
		"one that pushes go to": {
			global: "remote.pushdefault=x",
			was:    origin,
			now:    origin + stranger,
			want:   "remote.x.url",
		},
		"one in a group": {
			global: "remotes.default=x",
			was:    origin,
			now:    origin + stranger,
			want:   "remote.x.url",
		},
		"one of another file": {
			global: "remote.x.url=https://a/x",
			was:    origin,
			now:    origin + stranger,
			want:   "remote.x.url",
		},
		"another URL": {
			was:  originURL,
			now:  "remote.origin.url=https://b",
			want: "remote.origin.url",
		},
		"a second URL": {
			was:  origin,
			now:  origin + "remote.origin.url=https://b",
			want: "remote.origin.url",
		},
		"a URL for pushes": {
			was:  origin,
			now:  origin + "remote.origin.pushurl=https://b",
			want: "remote.origin.pushurl",
		},
		"removing the user's": {was: origin + fork, now: origin, want: "remote.fork.url"},
		"removing its own":    {was: origin + stranger, added: "x", now: origin},
		"changing its own": {
			was:   origin + stranger,
			added: "x",
			now:   origin + "remote.x.url=https://c/app",
		},
		"changing one in use": {
			was: origin + fork + "branch.wip.remote=fork", added: "fork",
			now: origin + "remote.fork.url=https://b/app branch.wip.remote=fork", want: "remote.fork.url",
		},
		"a push refspec": {
			was:  origin,
			now:  origin + "remote.origin.push=:refs/heads/a remote.origin.mirror=true",
			want: "remote.origin.mirror remote.origin.push",
		},
		"a fetch into a branch": {
			was:  origin,
			now:  origin + "remote.origin.fetch=+refs/heads/main:refs/heads/wip",
			want: "remote.origin.fetch",
		},
		"into another's refs": {
			was:  origin,
			now:  origin + stranger + "remote.x.fetch=+refs/heads/*:refs/remotes/origin/*",
			want: "remote.x.fetch",
		},
		"fetching more": {
			was: originURL + one,
			now: originURL + one + "remote.origin.fetch=+refs/heads/b:refs/remotes/origin/b",
		},
		"fetching all":  {was: originURL + one, now: origin},
		"fetching less": {was: origin, now: originURL + one, want: "remote.origin.fetch"},
		"lazy fetches": {
			was:  origin,
			now:  origin + stranger + "remote.x.promisor=true",
			want: "remote.x.promisor",
		},
		"gh's choice": {
			was:  origin + stranger,
			now:  origin + stranger + "remote.origin.gh-resolved=base remote.x.gh-resolved=base",
			want: "remote.x.gh-resolved",
		},
	})
}

func TestUnsafeUpstreams(t *testing.T) {
	const wip = "branch.wip.remote=origin branch.wip.merge=refs/heads/wip "
	checkRewrites(t, map[string]rewriteCase{
		"push -u": {was: tracked, now: tracked + wip},
		"a new branch": {
			was: tracked,
			now: tracked + "branch.b.remote=origin branch.b.merge=refs/pull/1/head",
		},
		"an unapproved origin": {
			was: "remote.origin.url=https://b/app",
			now: "remote.origin.url=https://b/app " + wip,
		},
		"an approved remote": {
			was: origin + fork,
			now: origin + fork + "branch.main.remote=fork remote.pushdefault=fork",
		},
		"an unapproved one": {
			was: origin + stranger, added: "x", want: "branch.b.pushremote branch.main.remote remote.pushdefault",
			now: origin + stranger + "branch.main.remote=x branch.b.pushremote=x remote.pushdefault=x",
		},
		"one that an older release let in": {
			was:  origin + stranger,
			now:  origin + stranger + "branch.b.remote=x",
			want: "branch.b.remote",
		},
		"a folder or a URL": {
			was:  origin,
			now:  origin + "branch.a.remote=folder branch.b.remote=https://b/app",
			want: "branch.a.remote branch.b.remote",
		},
		"the repository itself": {
			was:  origin,
			now:  origin + "branch.b.remote=. branch.wip.remote=.",
			want: "branch.wip.remote",
		},
		"the user's brake": {
			was:  origin + "branch.main.pushremote=no",
			now:  origin,
			want: "branch.main.pushremote",
		},
		"another's branch": {
			was:  origin + wip,
			now:  origin + "branch.wip.remote=origin branch.wip.merge=refs/heads/other",
			want: "branch.wip.merge",
		},
		"the trunk": {
			was: origin + wip,
			now: origin + "branch.wip.remote=origin branch.wip.merge=refs/heads/main",
		},
		"a second branch": {
			was:  tracked,
			now:  tracked + "branch.main.merge=refs/heads/other",
			want: "branch.main.merge",
		},
		"where pushes follow": {
			global: "push.default=upstream",
			was:    origin,
			now:    origin + "branch.b.merge=refs/heads/main",
			want:   "branch.b.merge",
		},
		"no upstream":      {was: tracked, now: origin, want: "branch.main.merge branch.main.remote"},
		"one that is gone": {was: origin + wip, gone: "refs/remotes/origin/wip", now: origin},
		"branch -d": {
			was:  origin + "branch.wip.remote=https://b/app branch.wip.mergeoptions=-n",
			gone: "refs/heads/wip",
			now:  origin,
		},
		"branch -m": {
			was:  "branch.wip.mergeoptions=-n",
			gone: "refs/heads/wip",
			now:  "branch.b.mergeoptions=-n",
		},
		"no rename": {
			was:  "branch.wip.mergeoptions=-n",
			gone: "refs/heads/wip",
			now:  "branch.b.mergeoptions=-sx",
			want: "branch.b.mergeoptions",
		},
	})
}

func TestWhatANewRepositoryMayHave(t *testing.T) {
	const clone = "core.filemode=false extensions.objectformat=sha256 remote.origin.url=https://b/lib " +
		"remote.origin.fetch=+refs/tags/v1:refs/tags/v1 branch.a.remote=origin branch.a.merge=refs/heads/b " +
		"status.showuntrackedfiles=no remote.origin.push=:a core.excludesfile=/a"
	for standing, want := range map[Standing]string{
		Cloning:  "core.excludesfile remote.origin.push status.showuntrackedfiles",
		Stranger: "core.excludesfile remote.origin.push",
	} {
		r := rewriteCase{now: clone}.rewrite()
		r.Standing = standing
		if got := r.Unsafe(); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%v: held %v", standing, got)
		}
	}
}

func TestAWorktreesOwnConfigHasNoRemotes(t *testing.T) {
	const now = "core.sparsecheckout=true remote.x.url=https://a/x branch.b.remote=origin"
	r := rewriteCase{global: origin, now: now}.rewrite()
	r.PerWorktree = true
	r.Standing = Cloning
	if got := r.Unsafe(); !slices.Equal(got, []string{"branch.b.remote", "remote.x.url"}) {
		t.Errorf("held %v", got)
	}
}

func TestReorders(t *testing.T) {
	const was = "core.fsmonitor=x include.path=a user.name=a"
	for now, want := range map[string]bool{
		"user.name=b core.fsmonitor=x include.path=a": false,
		"include.path=a core.fsmonitor=x user.name=a": true,
	} {
		if got := (rewriteCase{was: was, now: now}).rewrite().Reorders(); got != want {
			t.Errorf("%s: got %t", now, got)
		}
	}
}
