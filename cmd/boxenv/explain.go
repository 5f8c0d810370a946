package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"boxenv/bwrap"
	"boxenv/internal/launch"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
)

func explainCommand() *cobra.Command {
	var asJSON bool
	var command string
	cmd := &cobra.Command{
		Use:   "explain [PATH | VARIABLE | HOST]",
		Short: "Show what a box holds, or whether it has one thing, and why",
		Long: `With no argument, show all that a box would hold now, each thing with its rule.
With a path, a variable or a host, say whether a box has it, why, and which line
of config would change that. The exit status is then 0 for yes and 1 for no.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return explain(cmd.Context(), command, args, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringVar(&command, "for", "sh", "the command whose box is meant, such as claude")
	return cmd
}

// item is one thing in a box. It never holds a variable's value.
type item struct {
	Name string `json:"name"`
	Rule string `json:"rule"`
}

// explanation is the output of `explain --json`.
type explanation struct {
	Project   string                 `json:"project"`
	Gate      string                 `json:"gate"`
	Paths     map[plan.Access][]item `json:"paths"`
	Variables []item                 `json:"variables"`
	Network   policy.Net             `json:"network"`
	Reachable []item                 `json:"reachable"`
	Denied    []item                 `json:"denied"`
	Limits    policy.Limits          `json:"limits"`
	Bwrap     []string               `json:"bwrap"`
}

func explain(ctx context.Context, command string, args []string, asJSON bool) error {
	b, err := newBox(runOptions{}, []string{command})
	if err != nil {
		return err
	}
	if err := cmp.Or(b.gather(ctx, false), b.readKeys()); err != nil {
		return err
	}
	request := b.request(b.verdict.Clean || b.Policy.OnDirty == policy.Write, b.scope(b.facts))
	if b.plan, err = b.start().Build(request); err != nil {
		return err
	}
	if len(args) > 0 {
		return b.answer(request, args[0], asJSON)
	}
	e, err := b.explanation()
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(e)
	}
	e.print()
	return nil
}

func (b *box) explanation() (e explanation, err error) {
	e = explanation{
		Project: b.Project.Root, Gate: b.verdict.Summary, Network: b.plan.Net.Mode, Limits: b.Policy.Limits,
		Paths: map[plan.Access][]item{}, Reachable: []item{}, Denied: []item{},
	}
	if e.Bwrap, b.plan.Mounts, err = (launch.Launch{Bwrap: b.bwrap, Project: b.Project, Plan: b.plan}).Describe(); err != nil {
		return e, err
	}
	for _, mount := range b.plan.Mounts {
		if mount.Kind != bwrap.Symlink {
			e.Paths[mount.Access()] = append(e.Paths[mount.Access()], item{mount.Path, mount.Rule})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.plan.Env)) {
		e.Variables = append(e.Variables, item{name, b.variableRule(name)})
	}
	for _, rule := range b.plan.Net.Allow {
		e.Reachable = append(e.Reachable, item{rule.String(), rule.Origin})
	}
	for _, port := range b.plan.Net.HostPorts {
		e.Reachable = append(e.Reachable, item{fmt.Sprint("localhost:", port), "net.host_ports"})
	}
	for _, rule := range b.plan.Net.Deny {
		e.Denied = append(e.Denied, item{rule.String(), rule.Origin})
	}
	return e, nil
}

func (b *box) variableRule(name string) string {
	variable := b.plan.Env[name]
	if hosts := b.keys[variable.Key].Hosts; len(hosts) > 0 {
		return variable.Rule + ", as a placeholder; only " + strings.Join(hosts, ", ") + " gets the value"
	}
	return variable.Rule
}

func (e explanation) print() {
	out("project  " + e.Project)
	out("gate     " + e.Gate)
	out("network  " + string(e.Network))
	if limits := e.Limits.Describe(); len(limits) > 0 {
		out("limits   " + strings.Join(limits, ", "))
	}
	for _, section := range []struct {
		title string
		items []item
	}{
		{"writable", e.Paths[plan.Writable]}, {"readable", e.Paths[plan.Readable]}, {"readable, with writes kept aside", e.Paths[plan.Layered]},
		{"hidden", e.Paths[plan.Hidden]}, {"the box's own", e.Paths[plan.Private]}, {"variables", e.Variables},
		{"reachable", e.Reachable}, {"denied", e.Denied},
	} {
		printByRule(section.title, section.items)
	}
	out("")
	out("bubblewrap is started so; its numbers are descriptors, and variables do not pass through it:")
	out("  " + shellescape.QuoteCommand(e.Bwrap))
}

func printByRule(title string, items []item) {
	var rules []string
	names := map[string][]string{}
	for _, item := range items {
		if names[item.Rule] == nil {
			rules = append(rules, item.Rule)
		}
		names[item.Rule] = append(names[item.Rule], shellescape.Quote(item.Name))
	}
	if len(rules) > 0 {
		out("")
		out(title)
	}
	for _, rule := range rules {
		out("  " + rule + ":")
		line := "   "
		for _, name := range names[rule] {
			if len(line) > 3 && len(line)+len(name) > 100 {
				out(line)
				line = "   "
			}
			line += " " + name
		}
		out(line)
	}
}
