package survey

import (
	"context"
	"errors"
	"slices"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitmirror"
)

// This file decides which remotes the host may ask, for the gate and for the guard. A box can add a remote. Its URL
// would then carry the box's words past the network's rules, and its answer would count as "pushed".

var errNewRemote = errors.New("it is newer than the project's first run, so a box may have added it; " +
	"`boxenv allow --remotes` shows and approves it")

// objection returns why the host must not take a route, or nil. For a submodule, beside has its parent's routes.
func (s Surveyor) objection(route gitconfig.Route, beside []gitconfig.Route) error {
	known := gitconfig.KnownIn(s.Project.State())
	if known.IsNew(route) && !sharesKnownServer(route, beside, known) {
		return errNewRemote
	}
	if route.IsLocal() {
		return nil
	}
	if key := s.WritableSetting(route, s.Untrusted()); key != "" {
		return errors.New(key + " names a folder that boxes write; move what it names out of that folder")
	}
	return nil
}

// sharesKnownServer reports a route to a server that the project uses anyway. That lets the gate ask about a submodule
// that a box has cloned from there.
func sharesKnownServer(route gitconfig.Route, beside []gitconfig.Route, known gitconfig.Known) bool {
	server := route.Server()
	if server == "" {
		return false
	}
	for _, other := range beside {
		if other.Server() == server && known.Has(other) {
			return true
		}
	}
	return false
}

// remoteAsker returns how the guard asks a repository's remotes which of its tracking refs are really theirs. The
// function returns the commits that they confirm.
func (s Surveyor) remoteAsker(program git.Program, facts gitfacts.Facts) func(context.Context, gitfacts.Refs) []string {
	return func(ctx context.Context, tracking gitfacts.Refs) []string {
		var confirmed []string
		for _, route := range facts.Routes() {
			isTracked := len(tracking.Under("refs/remotes/"+route.Name+"/")) > 0
			if !route.Fetch || !isTracked || !s.guardMayAsk(route) {
				continue
			}
			mirror, err := gitmirror.Reach(ctx, program, Mirrors(s.Project.State()), route)
			if err != nil {
				continue // A remote that cannot be reached confirms nothing.
			}
			confirmed = append(confirmed, mirror.Published(ctx, tracking)...)
		}
		return confirmed
	}
}

// guardMayAsk reports a remote that the user has chosen, and that no box can write directly.
func (s Surveyor) guardMayAsk(route gitconfig.Route) bool {
	if route.IsLocal() && route.LeadsTo(hostfs.Tree{}, hostfs.RealHomes(), s.Untrusted()) {
		return false
	}
	return s.objection(route, nil) == nil
}

// Unapproved returns the routes of the remotes that a box has added, or that are newer than the project's first run.
func (ts Trees) Unapproved(known gitconfig.Known) []gitconfig.Route {
	var routes []gitconfig.Route
	for _, t := range ts.All() {
		for _, facts := range t.GateFacts.All() {
			added := facts.Config.AddedRemotes()
			for _, route := range facts.Routes() {
				if known.IsNew(route) || slices.Contains(added, route.Name) {
					routes = append(routes, route)
				}
			}
		}
	}
	return routes
}
