package session

import (
	"errors"
	"fmt"
	"slices"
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

// ChangeNet allows or denies hosts in the project's running boxes, or in only one. With save, later ones get that too.
func (s *Session) ChangeNet(allow bool, hosts []string, save bool, only string) error {
	if err := s.Locate(project.Find); err != nil {
		return err
	}
	s.Policy, _ = policy.Load(s.Project, policy.Flags{}) // A broken config must not keep a host from being denied.
	rules, err := s.Policy.Profiles.Network.Rules("", hosts...)
	if err != nil {
		return err
	}
	var request broker.Request
	verb, list := "denied ", &request.Deny
	if allow {
		verb, list = "allowed ", &request.Allow
	}
	for _, rule := range rules {
		*list = append(*list, rule.String())
	}
	var places []string
	if save {
		if err := s.saveNet(allow, hosts); err != nil {
			return err
		}
		places = append(places, "in "+policy.LocalFile(s.Project))
		saved, _ := policy.Load(s.Project, policy.Flags{})
		for _, rule := range rules {
			if port := rule.LoopbackPort(); !allow && slices.Contains(saved.HostPorts, port) {
				s.Say(fmt.Sprintf("net.host_ports in another file still opens port %d to later runs; `boxenv config get net.host_ports` says which", port))
			}
		}
	}
	reached, err := control.ChangeNet(s.Project.State(), only, request)
	if reached > 0 {
		places = append(places, "in "+text.Count(reached, "run")+" under way")
	}
	if len(places) > 0 {
		s.Say(verb + strings.Join(hosts, ", ") + " " + strings.Join(places, " and "))
	} else if err == nil {
		err = ui.WithHint(errors.New("no box of this project is running in public or allowlist mode"),
			"--save keeps the rule for later runs")
	}
	return err
}

func (s *Session) saveNet(allow bool, hosts []string) error {
	if s.Policy.Net == policy.NetOpen {
		return ui.WithHint(errors.New("this project's network is open, so a rule would have no effect"),
			"run `boxenv init --net public` or `--net allowlist` first")
	}
	return configedit.Local(s.Project, func(config configedit.Text) configedit.Text {
		for _, host := range hosts {
			host = strings.ToLower(strings.TrimSpace(host))
			rule, _ := netrule.Parse(host, "") // A preset has no port.
			switch port := fmt.Sprint(rule.LoopbackPort()); {
			case !allow:
				config = config.Add("net.deny", host).Remove("net.allow", host).Remove("net.host_ports", port)
			case port != "0":
				config = config.Add("net.host_ports", port).Remove("net.deny", host)
			default:
				config = config.Add("net.allow", host).Remove("net.deny", host)
			}
		}
		return config
	})
}
