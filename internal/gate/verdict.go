package gate

import (
	"fmt"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/base/text"
	"boxenv/internal/workspace/git/gitfacts"
)

// Code names a kind of reason. The values appear in `status --json`.
type Code string

// The reasons for which the gate closes.
const (
	Failed       Code = "error"
	NoRepository Code = "no-repository"
	InProgress   Code = "in-progress"
	Uncommitted  Code = "uncommitted"
	NoCommit     Code = "no-commit"
	NoRemote     Code = "no-remote"
	NoUpstream   Code = "no-upstream"
	Unpushed     Code = "unpushed"
	UnpushedLFS  Code = "unpushed-lfs"
)

// Reason is one thing that a run could destroy.
type Reason struct {
	Code    Code     `json:"code"`
	Summary string   `json:"summary"`
	Items   []string `json:"items,omitempty"` // the files or commits
	Hint    string   `json:"hint"`
}

// Verdict says whether a run could destroy something. Its zero value grants nothing.
type Verdict struct {
	Clean   bool     `json:"clean"`
	Summary string   `json:"summary"`
	Reasons []Reason `json:"reasons"`
	Notes   []string `json:"notes"` // at risk, but no reason to refuse
}

func judge(facts gitfacts.Facts, folders ...gitfacts.Facts) Verdict {
	v := Verdict{Reasons: []Reason{}, Notes: []string{}}
	v.judge(facts, facts.Layout.Root)
	for _, folder := range folders {
		v.judge(folder, facts.Layout.Root)
	}
	if v.Clean, v.Summary = len(v.Reasons) == 0, headName(facts)+" is pushed"; !v.Clean {
		v.Summary = v.Reasons[0].Summary
	}
	return v
}

func (v *Verdict) judge(facts gitfacts.Facts, top string) {
	prefix := ""
	if facts.Layout.Root != top {
		relative, _ := filepath.Rel(top, facts.Layout.Root)
		prefix = "in " + relative + ", "
	}
	for _, reason := range reasons(facts) {
		reason.Summary, reason.Hint = prefix+reason.Summary, prefix+reason.Hint
		v.Reasons = append(v.Reasons, reason)
	}
	// A nested worktree shares these with its parent, and a submodule's clone leaves branches behind.
	if prefix == "" {
		v.Notes = append(v.Notes, notes(facts)...)
	}
	if facts.UnknownLFS != nil { // The checkpoint holds it.
		v.Notes = append(v.Notes, prefix+"Git LFS content may not be pushed ("+facts.UnknownLFS.Error()+")")
	}
	for _, nested := range facts.Nested {
		v.judge(nested, top)
	}
}

func reasons(facts gitfacts.Facts) []Reason {
	if facts.Err == nil && facts.Layout.Dir == "" {
		return []Reason{{NoRepository, "this folder is not a git repository", nil, "run `git init`, commit, and push to a remote"}}
	}
	var all []Reason
	if facts.Operation != "" {
		all = append(all, Reason{InProgress, "a " + facts.Operation + " is under way", nil, "finish or abort it; `git status` says how"})
	}
	if len(facts.Changes) > 0 {
		var files []string
		for _, change := range facts.Changes {
			files = append(files, fmt.Sprintf("%-10s %s", change.Kind, change.Path))
		}
		hint := "commit and push what you want to keep; ignore or remove the rest"
		if facts.Unsure {
			hint = "run `git status`, since a file with a filter may only seem modified until then; " + hint
		}
		all = append(all, Reason{Uncommitted, are(len(files), "file") + " not committed", files, hint})
	}
	if !facts.Pushed || facts.Err != nil {
		all = append(all, whyNotPushed(facts))
	}
	if len(facts.UnsentLFS) > 0 {
		all = append(all, Reason{UnpushedLFS, facts.Remote + " does not confirm the Git LFS content of " + text.Count(len(facts.UnsentLFS), "file"),
			facts.UnsentLFS, "run `" + shellescape.QuoteCommand([]string{"git", "lfs", "push", "--all", facts.Remote, "HEAD"}) + "`"})
	}
	return all
}

func whyNotPushed(facts gitfacts.Facts) Reason {
	var commits []string
	for _, commit := range facts.Unpushed {
		commits = append(commits, fmt.Sprintf("%.7s %s", commit.Hash, commit.Subject))
	}
	unpushed := are(len(commits), "commit") + " not pushed"
	switch {
	case facts.Err != nil:
		return Reason{Failed, "git could not tell whether your work is saved", strings.Split(facts.Err.Error(), "\n"),
			"fix that error, then check with `boxenv status`"}
	case facts.Head == "":
		return Reason{NoCommit, headName(facts) + " has no commit yet", nil, "make a first commit and push it"}
	case facts.Remote == "":
		return Reason{NoRemote, "the repository has no remote outside the project", nil,
			"run `git remote add origin URL`, then `git push -u origin HEAD`"}
	case facts.Branch == "":
		return Reason{Unpushed, "HEAD is detached and " + unpushed, commits, "make a branch with `git switch -c NAME` and push it"}
	case !facts.Upstream:
		return Reason{NoUpstream, facts.Branch + " has no upstream and " + unpushed, commits,
			"run `" + shellescape.QuoteCommand([]string{"git", "push", "-u", facts.Remote, facts.Branch}) + "`"}
	}
	return Reason{Unpushed, unpushed, commits, "run `git push`"}
}

func notes(facts gitfacts.Facts) []string {
	var all []string
	if facts.Stash {
		all = append(all, "the stash is not pushed")
	}
	if count := len(facts.Branches); count == 1 {
		all = append(all, "branch "+facts.Branches[0]+" is not pushed")
	} else if count > 1 {
		all = append(all, fmt.Sprintf("%d other branches are not pushed", count))
	}
	return all
}

func headName(facts gitfacts.Facts) string {
	if facts.Branch == "" {
		return "HEAD"
	}
	return facts.Branch
}

func are(n int, noun string) string {
	if n == 1 {
		return text.Count(n, noun) + " is"
	}
	return text.Count(n, noun) + " are"
}
