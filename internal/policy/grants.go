package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// change is what a project's config does to the user's policy.
type change struct {
	// before and after are the user's policy without the config and with it.
	before, after Policy
	// alone is the config laid over the defaults. Its lists have only what the config adds.
	alone Policy
}

// Grants says in words what the config changes in base, for the user who has to approve it.
func (c ProjectConfig) Grants(base Policy) ([]string, error) {
	made := change{before: base, after: base, alone: defaultsWith(base.Profiles)}

	if err := made.alone.apply(c.layer()); err != nil {
		return nil, inFile(FileName, err)
	}
	if err := made.after.apply(c.layer()); err != nil {
		return nil, inFile(FileName, err)
	}

	ranked := slices.Clone(settings)
	slices.SortStableFunc(ranked, func(a, b Setting) int { return cmp.Compare(a.rank, b.rank) })

	var lines []string
	for _, setting := range ranked {
		if setting.grants != nil {
			lines = append(lines, setting.grants(made)...)
		}
	}

	return lines, nil
}

func lineIf(changed bool, line string) []string {
	if !changed {
		return nil
	}

	return []string{line}
}

// switched returns the line for something that a config turns on or off, or none if it stays as it was.
func switched(before, after bool, turnedOn, turnedOff string) []string {
	if after {
		return lineIf(!before, turnedOn)
	}

	return lineIf(before, turnedOff)
}

func ruleLines(verb string, rules []Rule) []string {
	var lines []string
	for _, rule := range rules {
		lines = append(lines, verb+" "+rule.Value)
	}

	return lines
}

func hostLines(verb string, rules HostRules) []string {
	var lines []string
	for _, rule := range rules {
		lines = append(lines, verb+" "+rule.String())
	}

	return lines
}

func grantedAgents(c change) []string {
	var lines []string

	for _, name := range c.after.Agents {
		if !slices.Contains(c.before.Agents, name) {
			lines = append(lines, "box the command "+name)
		}
	}
	for _, name := range c.before.Agents {
		if !slices.Contains(c.after.Agents, name) {
			lines = append(lines, "run "+name+" WITHOUT a box")
		}
	}

	return lines
}

func grantedShares(c change) []string {
	var lines []string
	for _, word := range c.alone.Share {
		lines = append(lines, c.alone.Profiles.Shares[word.Value].Cost)
	}

	return lines
}

func grantedPorts(c change) []string {
	var lines []string
	for _, port := range c.alone.HostPorts {
		lines = append(lines, fmt.Sprintf("reach your own port %d", port))
	}

	return lines
}

// grantedFetch goes by what the configs say, and not by the default. So a config that turns fetching on gets its line
// even where that is the default, since it then also fetches for a box that has no network.
func grantedFetch(c change) []string {
	before := c.before.fetch != nil && *c.before.fetch
	after := c.after.fetch != nil && *c.after.fetch

	return switched(before, after, "fetch through the host, with your credentials", "not fetch through the host")
}

func grantedPush(c change) []string {
	lines := map[Push]string{
		PushAsk:      "push through the host when you agree",
		PushBranches: "push branches UNASKED, with your credentials",
		PushNo:       "not push through the host",
	}

	return lineIf(c.after.push != c.before.push, lines[c.after.Pushes()])
}

func grantedLimits(c change) []string {
	return lineIf(c.after.Limits != c.before.Limits, "be limited to "+strings.Join(c.after.Limits.Describe(), ", "))
}

// grantedVariables leaves the values out, in case one is a secret.
func grantedVariables(c change) []string {
	names := slices.Sorted(maps.Keys(c.alone.Set))

	return lineIf(len(names) > 0, "set the variables "+strings.Join(names, ", "))
}

func grantedToPackages(c change) []string {
	given := givenTo(c.alone.Packages)

	return lineIf(given != "", "give installs "+given)
}

func grantedToPrograms(c change) []string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(c.alone.Programs)) {
		given := cmp.Or(givenTo(c.alone.Programs[name]), "nothing more")
		lines = append(lines, "run "+name+" in an inner box, and give it "+given)
	}

	return lines
}

// givenTo lists the keys and hosts that an inner box gets.
func givenTo(program Program) string {
	var given []string
	for _, name := range program.Keys {
		given = append(given, "the key "+name)
	}
	for _, rule := range program.Net {
		given = append(given, rule.String())
	}

	return strings.Join(given, ", ")
}
