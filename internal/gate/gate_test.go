package gate

import (
	"errors"
	"slices"
	"testing"

	"boxenv/internal/policy"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitfacts"
)

// facts describes a clean, pushed work tree, after the edits.
func facts(edits ...func(*gitfacts.Facts)) gitfacts.Facts {
	f := gitfacts.Facts{
		Layout: gitdir.Layout{Root: "/app", Dir: "/app/.git", Common: "/app/.git"},
		Branch: "main", Head: "abc", Remote: "origin", Upstream: true, Pushed: true,
	}
	for _, edit := range edits {
		edit(&f)
	}
	return f
}

func untracked(f *gitfacts.Facts) {
	f.Changes = []gitfacts.Change{{Path: "new", Kind: gitfacts.Untracked}}
}

func unpushed(f *gitfacts.Facts) {
	f.Pushed = false
	f.Unpushed = []gitfacts.Commit{{Hash: "abc"}}
}

func detached(f *gitfacts.Facts)     { f.Branch = "" }
func noUpstream(f *gitfacts.Facts)   { f.Upstream = false }
func noRemote(f *gitfacts.Facts)     { f.Remote = "" }
func unreadable(f *gitfacts.Facts)   { f.Err = errors.New("no") }
func inLibrary(f *gitfacts.Facts)    { f.Layout.Root = "/lib" }
func inSubmodule(f *gitfacts.Facts)  { f.Layout.Root = "/app/lib" }
func noRepository(f *gitfacts.Facts) { *f = gitfacts.Facts{} }

func TestDecide(t *testing.T) {
	const (
		pushed     = "main is pushed"
		unsaved    = "1 file is not committed"
		aside      = "your files stay as they are"
		checkpoint = "after a checkpoint; " + unsaved
		allowed    = "you allowed it, after a checkpoint"
		refuses    = `on_dirty is "refuse"`
	)
	clean := facts()
	dirty := facts(untracked)
	answered := func(answer policy.OnDirty) Case {
		return Case{Git: dirty, OnDirty: policy.Ask, CanAsk: true, Answer: answer}
	}
	withFolder := func(folder gitfacts.Facts) Case {
		return Case{Git: clean, OnDirty: policy.ReadOnly, Folders: []gitfacts.Facts{folder}}
	}

	for name, test := range map[string]struct {
		Case

		access Access
		why    string
		ask    bool
	}{
		"nothing is known":        {Case{}, Refuse, `on_dirty is ""`, false},
		"clean":                   {Case{Git: clean, OnDirty: policy.Ask, CanAsk: true}, Write, pushed, false},
		"clean, set to refuse":    {Case{Git: clean, OnDirty: policy.Refuse}, Write, pushed, false},
		"clean, set to read-only": {Case{Git: clean, OnDirty: policy.ReadOnly}, Write, pushed, false},
		"clean, set to draft":     {Case{Git: clean, OnDirty: policy.Draft}, Write, pushed, false},

		"clean, with --draft":     {Case{Git: clean, OnDirty: policy.Ask, Draft: true}, Draft, aside, false},
		"--draft outranks refuse": {Case{Git: dirty, OnDirty: policy.Refuse, Draft: true}, Draft, aside, false},
		"--draft asks nothing": {
			Case{Git: dirty, OnDirty: policy.Ask, Draft: true, CanAsk: true}, Draft, aside, false,
		},
		"clean, with --on":    {Case{Git: clean, OnDirty: policy.Ask, OnMachine: true}, Draft, aside, false},
		"--on outranks write": {Case{Git: dirty, OnDirty: policy.Write, OnMachine: true}, Draft, aside, false},

		"nobody to ask":    {Case{Git: dirty, OnDirty: policy.Ask}, ReadOnly, unsaved, false},
		"somebody to ask":  {Case{Git: dirty, OnDirty: policy.Ask, CanAsk: true}, ReadOnly, unsaved, true},
		"set to read-only": {Case{Git: dirty, OnDirty: policy.ReadOnly, CanAsk: true}, ReadOnly, unsaved, false},
		"set to write":     {Case{Git: dirty, OnDirty: policy.Write}, Write, checkpoint, false},
		"set to draft":     {Case{Git: dirty, OnDirty: policy.Draft}, Draft, aside, false},
		"set to refuse":    {Case{Git: dirty, OnDirty: policy.Refuse, CanAsk: true}, Refuse, refuses, false},

		"answered read-only":    {answered(AnswerFor('r')), ReadOnly, unsaved, false},
		"answered write":        {answered(AnswerFor('w')), Write, checkpoint, false},
		"answered always":       {answered(AnswerFor(Always)), Write, checkpoint, false},
		"answered draft":        {answered(AnswerFor('d')), Draft, aside, false},
		"answered quit":         {answered(AnswerFor('q')), Refuse, "you chose to quit", false},
		"walked away":           {answered(AnswerFor(0)), Refuse, "you chose to quit", false},
		"a push that left work": {answered(AnswerFor(Push)), ReadOnly, unsaved, true},
		"an answer that was not asked for": {
			Case{Git: dirty, OnDirty: policy.Refuse, Answer: policy.Write}, Refuse, refuses, false,
		},

		"a clean second folder": {withFolder(facts(inLibrary)), Write, pushed, false},
		"a dirty second folder": {withFolder(facts(inLibrary, untracked)), ReadOnly, "in ../lib, " + unsaved, false},
		"a second folder that cannot be read": {
			withFolder(facts(inLibrary, unreadable)),
			ReadOnly, "in ../lib, git could not tell whether your work is saved", false,
		},

		"granted": {Case{Git: dirty, OnDirty: policy.Ask, CanAsk: true, Granted: true}, Write, allowed, false},
		"granted, with fixed mounts": {
			Case{Git: dirty, OnDirty: policy.ReadOnly, FixedMounts: true, Granted: true}, ReadOnly, unsaved, false,
		},
		"granted to a draft":   {Case{Git: dirty, OnDirty: policy.Draft, Granted: true}, Draft, aside, false},
		"granted to a machine": {Case{Git: clean, OnMachine: true, Granted: true}, Draft, aside, false},
		"granted when refused": {Case{Git: dirty, OnDirty: policy.Refuse, Granted: true}, Refuse, refuses, false},
	} {
		d := Decide(test.Case)
		if d.Access != test.access || d.Why != test.why || d.Ask != test.ask {
			t.Errorf("%s: %q (%s), ask %v", name, d.Access, d.Why, d.Ask)
		}
	}
	if (Decision{}).Access != Refuse {
		t.Error("the zero decision grants something")
	}
}

func TestOnlyAReadOnlyRunCanBeGrantedMore(t *testing.T) {
	dirty := facts(untracked)
	for name, test := range map[string]struct {
		Case

		grantable bool
	}{
		"read-only":       {Case{Git: dirty, OnDirty: policy.ReadOnly}, true},
		"fixed mounts":    {Case{Git: dirty, OnDirty: policy.ReadOnly, FixedMounts: true}, false},
		"granted already": {Case{Git: dirty, OnDirty: policy.ReadOnly, Granted: true}, false},
		"writable":        {Case{Git: dirty, OnDirty: policy.Write}, false},
		"a draft":         {Case{Git: dirty, OnDirty: policy.Draft}, false},
		"refused":         {Case{Git: dirty, OnDirty: policy.Refuse}, false},
	} {
		if got := Decide(test.Case).Grantable; got != test.grantable {
			t.Errorf("%s: grantable is %v", name, got)
		}
	}
}

func TestOnlyARunThatStartsWritablePushesUnasked(t *testing.T) {
	for name, test := range map[string]struct {
		onDirty    policy.OnDirty
		granted    bool
		set, wants policy.Push
	}{
		"writable":         {policy.Write, false, policy.PushBranches, policy.PushBranches},
		"writable, to ask": {policy.Write, false, policy.PushAsk, policy.PushAsk},
		"read-only":        {policy.ReadOnly, false, policy.PushBranches, policy.PushAsk},
		"read-only, never": {policy.ReadOnly, false, policy.PushNo, policy.PushNo},
		"a draft":          {policy.Draft, false, policy.PushBranches, policy.PushAsk},
		"granted later":    {policy.ReadOnly, true, policy.PushBranches, policy.PushAsk},
	} {
		d := Decide(Case{Git: facts(untracked), OnDirty: test.onDirty, Granted: test.granted, Push: test.set})
		if d.Push != test.wants {
			t.Errorf("%s: push is %q", name, d.Push)
		}
	}
}

func TestReasons(t *testing.T) {
	otherWork := func(f *gitfacts.Facts) {
		f.Stash = true
		f.Branches = []string{"old"}
	}
	noCommit := func(f *gitfacts.Facts) { f.Head = "" }
	notPushed := func(f *gitfacts.Facts) { f.Pushed = false }
	rebasing := func(f *gitfacts.Facts) { f.Operation = "rebase" }
	unsentLFS := func(f *gitfacts.Facts) { f.UnsentLFS = []string{"a.bin"} }
	unknownLFS := func(f *gitfacts.Facts) { f.UnknownLFS = errors.New("no") }
	dirtySubmodule := func(f *gitfacts.Facts) { f.Nested = []gitfacts.Facts{facts(untracked, inSubmodule)} }

	for _, test := range []struct {
		facts   gitfacts.Facts
		summary string
		codes   []Code
	}{
		{facts(detached), "HEAD is pushed", nil},
		{facts(otherWork), "main is pushed", nil},
		{facts(noRepository), "this folder is not a git repository", []Code{NoRepository}},
		{facts(unreadable), "git could not tell whether your work is saved", []Code{Failed}},
		{facts(rebasing), "a rebase is under way", []Code{InProgress}},
		{facts(notPushed, noCommit), "main has no commit yet", []Code{NoCommit}},
		{facts(notPushed, noRemote), "the repository has no remote outside the project", []Code{NoRemote}},
		{facts(unsentLFS), "origin does not confirm the Git LFS content of 1 file", []Code{UnpushedLFS}},
		{facts(unknownLFS), "main is pushed", nil},
		{facts(unpushed), "1 commit is not pushed", []Code{Unpushed}},
		{facts(unpushed, detached), "HEAD is detached and 1 commit is not pushed", []Code{Unpushed}},
		{facts(unpushed, noUpstream), "main has no upstream and 1 commit is not pushed", []Code{NoUpstream}},
		{facts(unpushed, untracked), "1 file is not committed", []Code{Uncommitted, Unpushed}},
		{facts(dirtySubmodule), "in lib, 1 file is not committed", []Code{Uncommitted}},
	} {
		d := Decide(Case{Git: test.facts, OnDirty: policy.ReadOnly})
		var codes []Code
		for _, reason := range d.Reasons {
			codes = append(codes, reason.Code)
		}
		if d.Summary != test.summary || !slices.Equal(codes, test.codes) || (d.Access == Write) != (codes == nil) {
			t.Errorf("%s: got %q, %v and %q", test.summary, d.Summary, codes, d.Access)
		}
	}
}
