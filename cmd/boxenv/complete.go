package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/runlog"
	"boxenv/internal/session"
	"boxenv/internal/workspace/draft"
)

// unheard keeps messages out of a line that is being typed.
type unheard struct{ terminal }

func (unheard) Show(ui.Kind, string) {}

// completion offers words, each with a description, from a session whose project may be unknown.
func completion(words func(*session.Session, func(word, about string))) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (all []cobra.Completion, _ cobra.ShellCompDirective) {
		if s, err := session.New(unheard{}, "."); err == nil {
			_ = s.Locate(project.Find)
			words(s, func(word, about string) {
				if strings.HasPrefix(word, typed) {
					all = append(all, cobra.CompletionWithDesc(word, text.Printable(about)))
				}
			})
		}
		return all, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

var (
	completeRunning = completion(func(s *session.Session, offer func(string, string)) {
		running := s.Runs().States()
		for _, id := range slices.Sorted(maps.Keys(running)) {
			start := runlog.Summarise(runlog.In(running[id]), id).Start
			offer(id, start.Command+" in "+s.Project.Dirs.FromHome(start.Project))
		}
	})
	completeLogged = completion(func(s *session.Session, offer func(string, string)) {
		log := runlog.In(s.Project.State())
		for _, id := range slices.Backward(runlog.Runs(log)) {
			offer(id, runlog.Summarise(log, id).Start.Command)
		}
	})
	completeRequests = completion(func(s *session.Session, offer func(string, string)) {
		questions, _ := s.Runs().Questions()
		for _, q := range questions {
			offer(q.ID, q.Command+" in "+s.Project.Dirs.FromHome(q.Project))
		}
	})
	completeDrafts = completion(func(s *session.Session, offer func(string, string)) {
		drafts, _ := draft.List(s.Project)
		for _, d := range drafts {
			offer(d.Name, d.Created.Format("Jan 2 15:04"))
		}
	})
)

func completeSettings(_ *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	for _, setting := range policy.Settings() {
		names = append(names, setting.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeIDs has each command that takes an ID complete it.
func completeIDs(root *cobra.Command) {
	find := func(path string) *cobra.Command {
		cmd, _, _ := root.Find(strings.Fields(path))
		return cmd
	}
	for path, complete := range map[string]cobra.CompletionFunc{
		"shell": completeRunning, "net allow": completeRunning, "net deny": completeRunning,
		"diff": completeLogged, "undo": completeLogged, "log": completeLogged,
	} {
		_ = find(path).RegisterFlagCompletionFunc("run", complete) // A test completes each.
	}
	for path, complete := range map[string]cobra.CompletionFunc{
		"stop": completeRunning, "answer": completeRequests,
		"draft diff": completeDrafts, "draft apply": completeDrafts, "draft discard": completeDrafts,
	} {
		find(path).ValidArgsFunction = complete
	}
}
