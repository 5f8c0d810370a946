package gate

import (
	"errors"
	"slices"
	"testing"

	"boxenv/internal/policy"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitfacts"
)

// facts describe a clean, pushed work tree, after edit.
func facts(edit func(*gitfacts.Facts)) gitfacts.Facts {
	f := gitfacts.Facts{
		Layout: gitdir.Layout{Root: "/app", Dir: "/app/.git", Common: "/app/.git"},
		Branch: "main", Head: "abc", Remote: "origin", Upstream: true, Pushed: true,
	}
	edit(&f)
	return f
}

func untracked(f *gitfacts.Facts) {
	f.Changes = []gitfacts.Change{{Path: "new", Kind: gitfacts.Untracked}}
}

func TestDecide(t *testing.T) {
	clean, dirty := facts(func(*gitfacts.Facts) {}), facts(untracked)
	const unsaved, aside = "1 file is not committed", "your files stay as they are"
	for name, test := range map[string]struct {
		Case

		access Access
		why    string
		ask    bool
	}{
		"nothing is known":        {Case{}, Refuse, `on_dirty is ""`, false},
		"clean":                   {Case{Git: clean, OnDirty: policy.Ask, CanAsk: true}, Write, "main is pushed", false},
		"clean, set to refuse":    {Case{Git: clean, OnDirty: policy.Refuse}, Write, "main is pushed", false},
		"clean, set to read-only": {Case{Git: clean, OnDirty: policy.ReadOnly}, Write, "main is pushed", false},
		"clean, set to draft":     {Case{Git: clean, OnDirty: policy.Draft}, Write, "main is pushed", false},
		"clean, with --draft":     {Case{Git: clean, OnDirty: policy.Ask, Draft: true}, Draft, aside, false},
		"--draft outranks refuse": {Case{Git: dirty, OnDirty: policy.Refuse, Draft: true}, Draft, aside, false},
		"--draft asks nothing":    {Case{Git: dirty, OnDirty: policy.Ask, Draft: true, CanAsk: true}, Draft, aside, false},
		"nobody to ask":           {Case{Git: dirty, OnDirty: policy.Ask}, ReadOnly, unsaved, false},
		"somebody to ask":         {Case{Git: dirty, OnDirty: policy.Ask, CanAsk: true}, ReadOnly, unsaved, true},
		"set to read-only":        {Case{Git: dirty, OnDirty: policy.ReadOnly, CanAsk: true}, ReadOnly, unsaved, false},
		"set to write":            {Case{Git: dirty, OnDirty: policy.Write}, Write, "after a checkpoint; " + unsaved, false},
		"set to draft":            {Case{Git: dirty, OnDirty: policy.Draft}, Draft, aside, false},
		"set to refuse":           {Case{Git: dirty, OnDirty: policy.Refuse, CanAsk: true}, Refuse, `on_dirty is "refuse"`, false},
		"answered read-only": {
			Case{Git: dirty, OnDirty: policy.Ask, CanAsk: true, Answer: policy.ReadOnly}, ReadOnly, unsaved, false,
		},
		"answered write": {
			Case{Git: dirty, OnDirty: policy.Ask, CanAsk: true, Answer: policy.Write}, Write, "after a checkpoint; " + unsaved, false,
		},
		"answered draft": {Case{Git: dirty, OnDirty: policy.Ask, CanAsk: true, Answer: policy.Draft}, Draft, aside, false},
		"answered quit":  {Case{Git: dirty, OnDirty: policy.Ask, Answer: policy.Refuse}, Refuse, "you chose to quit", false},
		"an answer that was not asked for": {
			Case{Git: dirty, OnDirty: policy.Refuse, Answer: policy.Write}, Refuse, `on_dirty is "refuse"`, false,
		},
	} {
		if d := Decide(test.Case); d.Access != test.access || d.Why != test.why || d.Ask != test.ask {
			t.Errorf("%s: %q (%s), ask %v", name, d.Access, d.Why, d.Ask)
		}
	}
	if (Decision{}).Access != Refuse {
		t.Error("the zero decision grants something")
	}
}

func TestReasons(t *testing.T) {
	unpushed := func(f *gitfacts.Facts) { f.Pushed, f.Unpushed = false, []gitfacts.Commit{{Hash: "abc"}} }
	for _, test := range []struct {
		edit    func(*gitfacts.Facts)
		summary string
		codes   []Code
	}{
		{func(f *gitfacts.Facts) { f.Branch = "" }, "HEAD is pushed", nil},
		{func(f *gitfacts.Facts) { f.Stash, f.Branches = true, []string{"old"} }, "main is pushed", nil},
		{func(f *gitfacts.Facts) { *f = gitfacts.Facts{} }, "this folder is not a git repository", []Code{NoRepository}},
		{func(f *gitfacts.Facts) { f.Err = errors.New("no") }, "git could not tell whether your work is saved", []Code{Failed}},
		{func(f *gitfacts.Facts) { f.Operation = "rebase" }, "a rebase is under way", []Code{InProgress}},
		{func(f *gitfacts.Facts) { f.Pushed, f.Head = false, "" }, "main has no commit yet", []Code{NoCommit}},
		{func(f *gitfacts.Facts) { f.Pushed, f.Remote = false, "" }, "the repository has no remote outside the project", []Code{NoRemote}},
		{func(f *gitfacts.Facts) { f.UnsentLFS = []string{"a.bin"} }, "origin does not confirm the Git LFS content of 1 file", []Code{UnpushedLFS}},
		{func(f *gitfacts.Facts) { f.UnknownLFS = errors.New("no") }, "main is pushed", nil},
		{unpushed, "1 commit is not pushed", []Code{Unpushed}},
		{func(f *gitfacts.Facts) { unpushed(f); f.Branch = "" }, "HEAD is detached and 1 commit is not pushed", []Code{Unpushed}},
		{func(f *gitfacts.Facts) { unpushed(f); f.Upstream = false }, "main has no upstream and 1 commit is not pushed", []Code{NoUpstream}},
		{func(f *gitfacts.Facts) { unpushed(f); untracked(f) }, "1 file is not committed", []Code{Uncommitted, Unpushed}},
		{func(f *gitfacts.Facts) {
			f.Nested = []gitfacts.Facts{facts(func(f *gitfacts.Facts) { untracked(f); f.Layout.Root = "/app/lib" })}
		}, "in lib, 1 file is not committed", []Code{Uncommitted}},
	} {
		d := Decide(Case{Git: facts(test.edit), OnDirty: policy.ReadOnly})
		var codes []Code
		for _, reason := range d.Reasons {
			codes = append(codes, reason.Code)
		}
		if d.Summary != test.summary || !slices.Equal(codes, test.codes) || (d.Access == Write) != (codes == nil) {
			t.Errorf("%s: got %q, %v and %q", test.summary, d.Summary, codes, d.Access)
		}
	}
}
