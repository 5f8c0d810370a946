package session

import (
	"context"
	"errors"
	"slices"

	"boxenv/internal/workspace/checkpoint"
	"boxenv/internal/workspace/git/gitconfig"
)

// This file is about which remotes the gate may ask. A box can add one, whose URL would then carry its words
// past the network's rules, and whose answer would count as pushed.

var errNewRemote = errors.New("it is newer than the project's first run, so a box may have added it; " +
	"`boxenv allow --remotes` shows and approves it")

// objection lets a submodule that a box has cloned be asked about on a server that the project uses anyway.
func (s *Session) objection(route gitconfig.Route, beside []gitconfig.Route) error {
	known := gitconfig.KnownIn(s.Project.State())
	if known.IsNew(route) && !slices.ContainsFunc(beside, func(other gitconfig.Route) bool {
		return known.Has(other) && other.Server() != "" && other.Server() == route.Server()
	}) {
		return errNewRemote
	}
	if !route.IsLocal() {
		if key := s.WritableSetting(route, s.Untrusted()); key != "" {
			return errors.New(key + " names a folder that boxes write; move what it names out of that folder")
		}
	}
	return nil
}

// AllowRemotes shows the remotes that a box has added or that are newer than the project's first run, and has the user
// approve them.
func (s *Session) AllowRemotes(ctx context.Context, confirm func(remotes []string) error) error {
	r, err := s.readOffline(ctx)
	if err != nil {
		return err
	}
	known := gitconfig.KnownIn(s.Project.State())
	routes := r.unapproved(known)
	if len(routes) == 0 && r.facts.Err != nil {
		return r.facts.Err
	}
	var names []string
	for _, route := range routes {
		if name := route.String(); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if err := confirm(names); err != nil {
		return err
	}
	for _, route := range routes {
		if err := known.Add(route); err != nil {
			return err
		}
		if err := r.git.Adopt(ctx, route); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) unapproved(known gitconfig.Known) (routes []gitconfig.Route) {
	for _, t := range r.trees() {
		for _, facts := range t.forGate.All() {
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

// sayAddedRemotes names the remotes that a run has added, since the user's git passes over them.
func (s *Session) sayAddedRemotes(changes checkpoint.Changes) {
	for _, repo := range changes.Repos {
		for _, name := range repo.New.Settings.AddedRemotes() {
			if !slices.Contains(repo.Old.Settings.AddedRemotes(), name) {
				s.Say("your `git fetch --all` skips the new remote " + name +
					" until `boxenv allow --remotes` approves it")
			}
		}
	}
}
