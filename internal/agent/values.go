package agent

import (
	"net/url"
	"slices"
	"strings"

	"boxenv/internal/network/netrule"
	"boxenv/internal/policy"
)

// This file evaluates the names, templates and conditions of a profile, which policy.Provider describes.

// keyValue stands for the value of a key, which a plan does not have.
const keyValue = "(a key)"

// values is what an agent will find in its variables and its settings once it runs in the box.
type values struct {
	setup    *Setup
	settings layers
	// proposed has the variables that a Payment asks for, which the box does not have yet.
	proposed map[string]string
}

// trusted returns the values without the settings that a box can have written.
func (v values) trusted() values {
	v.settings = v.settings.trusted()
	return v
}

// get returns a value, or "". A name in capitals is a variable, and any other is a dotted path into the settings.
func (v values) get(name string) string {
	if name != strings.ToUpper(name) {
		value, _ := v.settings.get(v.fill(name))
		return value
	}

	if value, ok := v.fromSettings(name); ok {
		return value
	}
	if value, ok := v.proposed[name]; ok {
		return value
	}
	variable, _ := v.setup.Box.Variable(name)
	if variable.IsKey {
		return keyValue
	}
	return variable.Value
}

// fromSettings returns a variable that the agent sets from its settings. That outranks the box's own.
func (v values) fromSettings(variable string) (string, bool) {
	return v.settings.get(v.setup.Profile.EnvAt + "." + variable)
}

// missing returns those of names that have no value.
func (v values) missing(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return v.get(name) != "" })
}

// fill replaces the {NAME} in a template, where NAME may itself be a template. It returns "" if NAME has no value.
func (v values) fill(template string) string {
	start := strings.Index(template, "{")
	end := strings.LastIndex(template, "}")
	if start < 0 || end < start {
		return template
	}

	value := v.get(template[start+1 : end])
	if value == "" {
		return ""
	}
	return template[:start] + value + template[end+1:]
}

// offValues are the values with which a variable or a setting is turned off.
var offValues = []string{"", "0", "false", "no", "off"}

// isTrue evaluates a condition, which is NAME, NAME=VALUE, !CONDITION or CONDITION|CONDITION.
func (v values) isTrue(condition string) bool {
	if left, right, ok := strings.Cut(condition, "|"); ok {
		return v.isTrue(left) || v.isTrue(right)
	}
	if opposite, ok := strings.CutPrefix(condition, "!"); ok {
		return !v.isTrue(opposite)
	}
	if name, value, ok := strings.Cut(condition, "="); ok {
		return v.get(name) == value
	}
	value := strings.ToLower(strings.TrimSpace(v.get(condition)))
	return !slices.Contains(offValues, value)
}

// address is where a provider's URL leads.
type address struct {
	target netrule.Target
	// secure reports that the URL uses TLS.
	secure bool
}

// addressOf returns where a provider's URL leads. It reports false if that cannot be told, as when the URL is a key.
func (v values) addressOf(provider policy.Provider) (address, bool) {
	base, err := url.Parse(v.get(provider.URL))
	if err != nil || base.Host == "" {
		return address{}, false
	}

	secure := base.Scheme == "https"
	host := base.Host
	switch {
	case base.Port() != "":
	case secure:
		host += ":443"
	default:
		host += ":80"
	}
	target, err := netrule.ParseTarget(host)
	return address{target: target, secure: secure}, err == nil
}

// uses reports whether the agent is set to call a provider.
func (v values) uses(provider policy.Provider) bool {
	for _, condition := range provider.When {
		if !v.isTrue(condition) {
			return false
		}
	}
	if !provider.Gateway {
		return true
	}
	if v.get(provider.URL) == "" {
		return false
	}

	// A URL is no gateway if it leads, over TLS, to the agent's maker. The policy has checked the profile's hosts.
	makersHosts, _ := v.setup.Policy.Profiles.Network.Rules("", v.setup.Profile.Hosts...)
	address, known := v.addressOf(provider)
	isMaker := known && address.secure && anyMatches(makersHosts, address.target)
	return !isMaker
}

func anyMatches(rules []netrule.Rule, target netrule.Target) bool {
	return slices.ContainsFunc(rules, func(rule netrule.Rule) bool { return rule.Matches(target) })
}
