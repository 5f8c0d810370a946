package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"boxenv/internal/base/plain"
	"boxenv/internal/policy"
)

// This file deals with a provider that is newer than the agent's profile. A switch is a variable such as
// CLAUDE_CODE_USE_BEDROCK, by which an agent chooses a provider or turns on a feature.

// checkSwitches finds the switches that are on and that the profile does not know.
func (c *chooser) checkSwitches() {
	prefix := c.Profile.Switches.Prefix
	if prefix == "" {
		return
	}
	for _, variable := range c.variablesFrom(prefix) {
		name := strings.TrimPrefix(variable, prefix)
		if !c.isKnownSwitch(variable, name) && c.values.isTrue(variable) {
			c.checkUnknownSwitch(variable, c.variablesNamedAfter(name))
		}
	}
}

// isKnownSwitch reports whether the profile describes a switch. name is the variable without its prefix.
func (c *chooser) isKnownSwitch(variable, name string) bool {
	for _, provider := range c.Profile.Providers {
		if slices.Contains(provider.When, variable) {
			return true
		}
	}
	return slices.Contains(c.Profile.Switches.Others, name)
}

// variablesNamedAfter returns the variables that are set and go with a switch, as ANTHROPIC_ACME_API_KEY goes with
// the switch ACME.
func (c *chooser) variablesNamedAfter(name string) []string {
	var related []string
	for _, variable := range c.variablesFrom(c.Profile.Switches.Related) {
		hasName := strings.Contains("_"+variable+"_", "_"+name+"_")
		if hasName && (c.isOnHost(variable) || c.values.get(variable) != "") {
			related = append(related, variable)
		}
	}
	return related
}

// checkUnknownSwitch deals with a switch that the agent gets. Its name alone does not tell a provider from a feature,
// so it counts as a provider if there are related variables.
func (c *chooser) checkUnknownSwitch(variable string, related []string) {
	// Nothing says where an unknown provider would send the login.
	if len(related) > 0 {
		c.withholdLogin()
	}

	passFix := policy.Command("env.pass", "NAME")
	if missing := c.values.missing(related); len(missing) > 0 {
		c.refuse(Finding{
			Fact: fmt.Sprintf("%s is set to use a provider that boxenv does not know, by %s, and the box has no %s",
				c.Profile.Name, variable, strings.Join(missing, " or ")),
			Fix: keysFix(missing...) + "; or for one that is no secret, run " + passFix,
		})
		return
	}
	if c.Expected {
		c.Box.Say(Finding{
			Fact: fmt.Sprintf("%s gets %s, which boxenv does not know, so the box may lack what goes with it",
				c.Profile.Name, variable),
			Fix: "if it chooses a provider, store its keys with `boxenv keys set`, and pass its settings with " +
				passFix,
		})
	}
}

// variablesFrom returns the names with a prefix that the host's shell, the box or the agent's settings have.
func (c *chooser) variablesFrom(prefix string) []string {
	names := slices.Collect(maps.Keys(c.Host.Env))
	names = append(names, c.Box.VariableNames()...)
	names = append(names, c.payment.StandIns...)
	for _, one := range c.settings {
		variables, _ := one.table[c.Profile.EnvAt].(policy.Table)
		names = slices.AppendSeq(names, maps.Keys(variables))
	}

	// A box can write any text into the project's settings, and these names end up in commands that we suggest.
	names = slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, prefix) || !plain.IsName(name) || name != strings.ToUpper(name)
	})
	slices.Sort(names)
	return slices.Compact(names)
}
