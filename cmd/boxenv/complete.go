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

// silentTerminal keeps messages out of a command line that is being typed.
type silentTerminal struct{ terminal }

func (silentTerminal) Show(ui.Kind, string) {}

// candidate is a word that the shell may offer, with a description.
type candidate struct {
	word  string
	about string
}

// completion offers those of list's candidates that start with what has been typed. A failure only means that there
// is nothing to offer.
func completion(list func(*session.Session) []candidate) cobra.CompletionFunc {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		s, err := session.New(silentTerminal{}, ".")
		if err != nil {
			return nil, directive
		}
		// Runs and requests are completed outside a project too.
		_ = s.Locate(project.Find)

		var offers []cobra.Completion
		for _, c := range list(s) {
			if strings.HasPrefix(c.word, typed) {
				offers = append(offers, cobra.CompletionWithDesc(c.word, text.Printable(c.about)))
			}
		}
		return offers, directive
	}
}

// completeRunFlag has the shell complete a command's flag --run.
func completeRunFlag(cmd *cobra.Command, list func(*session.Session) []candidate) {
	// This fails only if the command has no such flag, which a test would show.
	_ = cmd.RegisterFlagCompletionFunc("run", completion(list))
}

// runningRuns lists the runs of every project that have not ended.
func runningRuns(s *session.Session) []candidate {
	var all []candidate
	states := s.Runs().States()
	for _, id := range slices.Sorted(maps.Keys(states)) {
		start := runlog.Summarise(runlog.In(states[id]), id).Start
		all = append(all, candidate{id, start.Command + " in " + s.Project.Dirs.FromHome(start.Project)})
	}
	return all
}

// loggedRuns lists this project's runs, newest first.
func loggedRuns(s *session.Session) []candidate {
	var all []candidate
	log := runlog.In(s.Project.State())
	for _, id := range slices.Backward(runlog.Runs(log)) {
		all = append(all, candidate{id, runlog.Summarise(log, id).Start.Command})
	}
	return all
}

func waitingRequests(s *session.Session) []candidate {
	var all []candidate
	questions, _ := s.Runs().Questions()
	for _, q := range questions {
		all = append(all, candidate{q.ID, q.Command + " in " + s.Project.Dirs.FromHome(q.Project)})
	}
	return all
}

func draftNames(s *session.Session) []candidate {
	var all []candidate
	// Beside an error come the drafts that could be read.
	drafts, _ := draft.List(s.Project)
	for _, d := range drafts {
		all = append(all, candidate{d.Name, d.Created.Format("Jan 2 15:04")})
	}
	return all
}

func completeSettings(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	var names []cobra.Completion
	for _, setting := range policy.Settings() {
		names = append(names, setting.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
