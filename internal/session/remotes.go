package session

import (
	"context"
	"errors"
	"slices"

	"boxenv/internal/broker"
	"boxenv/internal/workspace/git"
)

// This file is about which remotes the gate may ask. A box can add one, whose URL would then carry its words
// past the network's rules, and whose answer would count as pushed.

var errNewRemote = errors.New("it is newer than the project's first run, so a box may have added it; " +
	"`boxenv allow --remotes` shows and approves it")

// objection lets a submodule that a box has cloned be asked about on a server that the project uses anyway.
func (s *Session) objection(route git.Route, beside []git.Route) error {
	known := broker.KnownIn(s.Project.State())
	if known.IsNew(route) && !slices.ContainsFunc(beside, func(other git.Route) bool {
		return known.Has(other) && other.Server() != "" && other.Server() == route.Server()
	}) {
		return errNewRemote
	}
	if _, isLocal := route.Path(); !isLocal {
		if key := s.WritableSetting(route, s.Untrusted()); key != "" {
			return errors.New(key + " names a folder that boxes write; move what it names out of that folder")
		}
	}
	return nil
}

// AllowRemotes shows the remotes that are newer than the project's first run, and has the user approve them.
func (s *Session) AllowRemotes(ctx context.Context, confirm func(remotes []string) error) error {
	r, err := s.readOffline(ctx)
	if err != nil {
		return err
	}
	known := broker.KnownIn(s.Project.State())
	routes := slices.DeleteFunc(r.routes(), func(route git.Route) bool { return !known.IsNew(route) })
	var names []string
	for _, route := range routes {
		if name := route.String(); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(routes) == 0 && r.facts.Err != nil {
		return r.facts.Err
	}
	err = confirm(names)
	for i := 0; i < len(routes) && err == nil; i++ {
		err = known.Add(routes[i])
	}
	return err
}
