// Package report works out what `status`, `list` and `explain` say, mostly from a preview of a run. It decides nothing.
package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"boxenv/internal/network/netrule"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/session"
)

// Box is the box that a run would get now.
type Box struct {
	*session.Session
	session.Preview
}

// Item is one thing in a box, with the rule that has put it there. It never has a variable's value.
type Item struct {
	Name string `json:"name"`
	Rule string `json:"rule"`
}

// Confined is a program that runs in an inner box.
type Confined struct {
	Item

	// Commands lists the program's subcommands that get the inner box. It is empty if all of them do.
	Commands []string `json:"commands,omitempty"`
	// Has describes what that inner box has.
	Has string `json:"has"`
}

// Explanation is the output of `explain --json`.
type Explanation struct {
	Project   string                 `json:"project"`
	Gate      string                 `json:"gate"`
	Paths     map[plan.Access][]Item `json:"paths"`
	Variables []Item                 `json:"variables"`
	Network   policy.Net             `json:"network"`
	Reachable []Item                 `json:"reachable"`
	Denied    []Item                 `json:"denied"`
	Programs  []Confined             `json:"programs"`
	Limits    policy.Limits          `json:"limits"`
	Bwrap     []string               `json:"bwrap"`
}

// Explanation lists all that the box would have, including what the wall adds to the plan.
func (b Box) Explanation() (Explanation, error) {
	wall, err := b.Wall()
	if err != nil {
		return Explanation{}, err
	}
	command, mounts, err := wall.Describe(b.Plan)
	if err != nil {
		return Explanation{}, err
	}
	b.Plan.Mounts = mounts
	e := b.contents()
	e.Bwrap = command
	return e, nil
}

// contents lists what the plan has. No list is nil, so that JSON shows an empty one as [].
func (b Box) contents() Explanation {
	e := Explanation{
		Project:   b.Project.Root,
		Gate:      b.Summary,
		Network:   b.Plan.Net.Mode,
		Limits:    b.Policy.Limits,
		Paths:     b.pathsByAccess(),
		Reachable: itemsOf(b.Plan.Net.Allow),
		Denied:    itemsOf(b.Plan.Net.Deny),
		Programs:  []Confined{},
	}
	for _, name := range slices.Sorted(maps.Keys(b.Plan.Env)) {
		e.Variables = append(e.Variables, Item{name, b.variableRule(name)})
	}
	for _, port := range b.Plan.Net.HostPorts {
		e.Reachable = append(e.Reachable, Item{fmt.Sprint("localhost:", port), "net.host_ports"})
	}
	for _, inner := range b.Plan.Inners {
		program := Confined{Item: Item{inner.Name, inner.Rule}, Commands: inner.Commands, Has: inner.Describe()}
		e.Programs = append(e.Programs, program)
	}
	return e
}

func (b Box) pathsByAccess() map[plan.Access][]Item {
	paths := map[plan.Access][]Item{}
	for _, mount := range slices.Concat(b.Plan.Mounts, b.Plan.InFilter) {
		if mount.Kind != plan.Link {
			access := mount.Access()
			paths[access] = append(paths[access], Item{mount.Path, mount.Rule.String()})
		}
	}
	for _, dir := range b.Plan.Filtered {
		paths[plan.Writable] = append(paths[plan.Writable], Item{dir, plan.ByGitFilter.Rule().String()})
	}
	return paths
}

func itemsOf(rules []netrule.Rule) []Item {
	items := []Item{}
	for _, rule := range rules {
		items = append(items, Item{rule.String(), rule.Origin})
	}
	return items
}

func (b Box) variableRule(name string) string {
	variable := b.Plan.Env[name]
	rule := variable.Rule.String()
	if hosts := b.Purpose.Sealed[variable.Key]; len(hosts) > 0 {
		return rule + ", as a placeholder; only " + strings.Join(hosts, ", ") + " gets the value"
	}
	return rule
}
