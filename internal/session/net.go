package session

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/broker"
	"boxenv/internal/network/netrule"
	"boxenv/internal/policy"
	"boxenv/internal/policy/configedit"
	"boxenv/internal/project"
	"boxenv/internal/session/control"
)

// ChangeNet allows or denies hosts in the project's running boxes. If only is not empty, it names the one run to
// change. With save, later runs get the rules too.
func (s *Session) ChangeNet(allow bool, hosts []string, save bool, only string) error {
	if err := s.Locate(project.Find); err != nil {
		return err
	}
	_ = s.loadPolicy(policy.Flags{}) // A broken config must not keep a host from being denied.
	rules, err := s.Policy.Profiles.Network.Rules("", hosts...)
	if err != nil {
		return err
	}

	var places []string
	if save {
		if err := s.saveNet(allow, hosts); err != nil {
			return err
		}
		places = append(places, "in "+policy.LocalFile(s.Project))
		if !allow {
			s.sayPortsStillOpen(rules)
		}
	}

	// What has been changed is said even if some run could not be reached.
	reached, err := control.ChangeNet(s.Project.State(), only, netRequest(allow, rules))
	if reached > 0 {
		places = append(places, "in "+text.Count(reached, "run")+" under way")
	}
	if len(places) > 0 {
		verb := "denied "
		if allow {
			verb = "allowed "
		}
		s.Say(verb + strings.Join(hosts, ", ") + " " + strings.Join(places, " and "))
	}
	if err != nil {
		return err
	}

	if len(places) == 0 {
		err := errors.New("no box of this project is running in public or allowlist mode")
		return ui.WithHint(err, "--save keeps the rule for later runs")
	}
	return nil
}

// netRequest returns the message that gives a run new rules.
func netRequest(allow bool, rules []netrule.Rule) broker.Request {
	var spelled []string
	for _, rule := range rules {
		spelled = append(spelled, rule.String())
	}
	if allow {
		return broker.Request{Allow: spelled}
	}
	return broker.Request{Deny: spelled}
}

// sayPortsStillOpen names the loopback ports that the user has just denied, and that another config file opens.
func (s *Session) sayPortsStillOpen(denied []netrule.Rule) {
	saved, _ := policy.Load(s.Project, policy.Flags{}) // The next launch says what is wrong with a broken one.
	for _, rule := range denied {
		port := rule.LoopbackPort()
		if slices.Contains(saved.HostPorts, port) {
			s.Say(fmt.Sprintf("net.host_ports in another file still opens port %d to later runs; "+
				"`boxenv config get net.host_ports` says which", port))
		}
	}
}

// saveNet allows or denies hosts in the user's own settings for the project.
func (s *Session) saveNet(allow bool, hosts []string) error {
	if s.Policy.Net == policy.NetOpen {
		err := errors.New("this project's network is open, so a rule would have no effect")
		return ui.WithHint(err, "run `boxenv init --net public` or `--net allowlist` first")
	}
	return configedit.Local(s.Project, func(config configedit.Text) configedit.Text {
		for _, host := range hosts {
			config = withHostRule(config, allow, strings.ToLower(strings.TrimSpace(host)))
		}
		return config
	})
}

// withHostRule returns a config that allows or denies a host, and no longer says the opposite. A port on the host's
// loopback is allowed by a setting of its own.
func withHostRule(config configedit.Text, allow bool, host string) configedit.Text {
	rule, _ := netrule.Parse(host, "") // This fails for the name of a preset, which is no loopback port.
	isLoopbackPort := rule.LoopbackPort() != 0
	port := strconv.Itoa(int(rule.LoopbackPort()))

	switch {
	case !allow:
		return config.Add("net.deny", host).Remove("net.allow", host).Remove("net.host_ports", port)
	case isLoopbackPort:
		return config.Add("net.host_ports", port).Remove("net.deny", host)
	default:
		return config.Add("net.allow", host).Remove("net.deny", host)
	}
}
