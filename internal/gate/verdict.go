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

// These are the reasons for which the gate closes.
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
	Code    Code   `json:"code"`
	Summary string `json:"summary"`
	// Items lists the files or commits that it is about.
	Items []string `json:"items,omitempty"`
	// Hint says how to lift it.
	Hint string `json:"hint"`
}

// Verdict says whether a run could destroy something. Its zero value grants nothing.
type Verdict struct {
	// Clean says that there is no reason to close the gate.
	Clean bool `json:"clean"`
	// Summary is that of the first reason, or says what is pushed.
	Summary string   `json:"summary"`
	Reasons []Reason `json:"reasons"`
	// Notes names work that no remote has, but that is no reason to close the gate.
	Notes []string `json:"notes"`
}

// judge returns the verdict on the project and its second folders together.
func judge(c Case) Verdict {
	v := Verdict{Reasons: []Reason{}, Notes: []string{}} // In JSON, these are lists even when they are empty.
	projectRoot := c.Git.Layout.Root
	v.add(c.Git, projectRoot)
	for _, folder := range c.Folders {
		v.add(folder, projectRoot)
	}

	if len(v.Reasons) > 0 {
		v.Summary = v.Reasons[0].Summary
		return v
	}
	v.Clean = true
	v.Summary = headName(c.Git) + " is pushed"
	return v
}

// add appends the reasons and notes of a repository, and of those nested in it.
func (v *Verdict) add(facts gitfacts.Facts, projectRoot string) {
	isProject := facts.Layout.Root == projectRoot
	where := ""
	if !isProject {
		relative, _ := filepath.Rel(projectRoot, facts.Layout.Root) // Rel cannot fail on two absolute paths.
		where = "in " + relative + ", "
	}

	for _, reason := range reasonsIn(facts) {
		reason.Summary = where + reason.Summary
		reason.Hint = where + reason.Hint
		v.Reasons = append(v.Reasons, reason)
	}

	// Only the project's stash and branches are noted. A nested work tree shares those with its parent, and the clone
	// of a submodule leaves branches that nobody has made.
	if isProject {
		v.Notes = append(v.Notes, notesOn(facts)...)
	}
	// Content that cannot be confirmed does not close the gate, because the checkpoint saves it.
	if facts.UnknownLFS != nil {
		v.Notes = append(v.Notes, where+"Git LFS content may not be pushed ("+facts.UnknownLFS.Error()+")")
	}

	for _, nested := range facts.Nested {
		v.add(nested, projectRoot)
	}
}

// reasonsIn returns what a run could destroy in one repository, leaving out those nested in it.
func reasonsIn(facts gitfacts.Facts) []Reason {
	if facts.Err == nil && facts.Layout.Dir == "" {
		return []Reason{{
			Code:    NoRepository,
			Summary: "this folder is not a git repository",
			Hint:    "run `git init`, commit, and push to a remote",
		}}
	}

	var all []Reason
	if facts.Operation != "" {
		all = append(all, Reason{
			Code:    InProgress,
			Summary: "a " + facts.Operation + " is under way",
			Hint:    "finish or abort it; `git status` says how",
		})
	}
	if len(facts.Changes) > 0 {
		all = append(all, uncommitted(facts))
	}
	if !facts.Pushed || facts.Err != nil {
		all = append(all, whyNotPushed(facts))
	}
	if len(facts.UnsentLFS) > 0 {
		files := text.Count(len(facts.UnsentLFS), "file")
		all = append(all, Reason{
			Code:    UnpushedLFS,
			Summary: facts.Remote + " does not confirm the Git LFS content of " + files,
			Items:   facts.UnsentLFS,
			Hint:    runHint("git", "lfs", "push", "--all", facts.Remote, "HEAD"),
		})
	}
	return all
}

func uncommitted(facts gitfacts.Facts) Reason {
	var files []string
	for _, change := range facts.Changes {
		files = append(files, fmt.Sprintf("%-10s %s", change.Kind, change.Path))
	}

	hint := "commit and push what you want to keep; ignore or remove the rest"
	if facts.Unsure {
		hint = "run `git status`, since a file with a filter may only seem modified until then; " + hint
	}
	return Reason{Code: Uncommitted, Summary: countAre(len(files), "file") + " not committed", Items: files, Hint: hint}
}

// whyNotPushed returns the reason for a repository whose HEAD is not known to be on a remote.
func whyNotPushed(facts gitfacts.Facts) Reason {
	switch {
	case facts.Err != nil:
		return Reason{
			Code:    Failed,
			Summary: "git could not tell whether your work is saved",
			Items:   errorLines(facts.Err),
			Hint:    "fix that error, then check with `boxenv status`",
		}
	case facts.Head == "":
		return Reason{
			Code:    NoCommit,
			Summary: headName(facts) + " has no commit yet",
			Hint:    "make a first commit and push it",
		}
	case facts.Remote == "":
		return Reason{
			Code:    NoRemote,
			Summary: "the repository has no remote outside the project",
			Hint:    "run `git remote add origin URL`, then `git push -u origin HEAD`",
		}
	default:
		return unpushedCommits(facts)
	}
}

// unpushedCommits returns the reason for a repository that has a remote to push its commits to.
func unpushedCommits(facts gitfacts.Facts) Reason {
	reason := Reason{
		Code:    Unpushed,
		Summary: countAre(len(facts.Unpushed), "commit") + " not pushed",
		Hint:    "run `git push`",
	}
	for _, commit := range facts.Unpushed {
		reason.Items = append(reason.Items, fmt.Sprintf("%.7s %s", commit.Hash, commit.Subject))
	}

	if facts.Branch == "" {
		reason.Summary = "HEAD is detached and " + reason.Summary
		reason.Hint = "make a branch with `git switch -c NAME` and push it"
	} else if !facts.Upstream {
		reason.Code = NoUpstream
		reason.Summary = facts.Branch + " has no upstream and " + reason.Summary
		reason.Hint = runHint("git", "push", "-u", facts.Remote, facts.Branch)
	}
	return reason
}

// Unsent returns the reason that a push would lift, if a repository has commits that only wait for one.
func Unsent(facts gitfacts.Facts) (Reason, bool) {
	if facts.Pushed || len(facts.Unpushed) == 0 {
		return Reason{}, false
	}
	reason := whyNotPushed(facts)
	return reason, reason.Code == Unpushed || reason.Code == NoUpstream
}

// notesOn names the work besides HEAD that no remote has.
func notesOn(facts gitfacts.Facts) []string {
	var notes []string
	if facts.Stash {
		notes = append(notes, "the stash is not pushed")
	}
	if len(facts.Branches) == 1 {
		notes = append(notes, "branch "+facts.Branches[0]+" is not pushed")
	} else if len(facts.Branches) > 1 {
		notes = append(notes, fmt.Sprintf("%d other branches are not pushed", len(facts.Branches)))
	}
	return notes
}

func headName(facts gitfacts.Facts) string {
	if facts.Branch == "" {
		return "HEAD"
	}
	return facts.Branch
}

// countAre starts a sentence with a count, as in "1 file is" and "2 files are".
func countAre(n int, noun string) string {
	if n == 1 {
		return text.Count(n, noun) + " is"
	}
	return text.Count(n, noun) + " are"
}

// runHint tells the user to run a command. A box may have chosen the names in it, so they are quoted.
func runHint(command ...string) string { return "run `" + shellescape.QuoteCommand(command) + "`" }

func errorLines(err error) []string {
	message := err.Error()
	return strings.Split(message, "\n")
}
