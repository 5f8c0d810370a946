package session

import (
	"errors"
	"strings"

	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/broker"
	"boxenv/internal/policy"
	"boxenv/internal/project"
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
	}
	reached, err := s.tellRunning(request, only)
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

func (s *Session) tellRunning(request broker.Request, only string) (reached int, problems error) {
	dir := broker.In(s.Project.State())
	for _, id := range broker.Running(dir) {
		if only != "" && id != only {
			continue
		}
		reply, err := broker.Send(dir, id, request, broker.Timeout)
		switch {
		case errors.Is(err, broker.ErrGone):
		case err != nil:
			problems = errors.Join(problems, errors.New("run "+id+" is unchanged: "+err.Error()))
		case !reply.Filtered && reply.Open && len(request.Deny) > 0:
			problems = errors.Join(problems, errors.New("run "+id+" has an open network, so it can still reach that"))
		case reply.Problem != "":
			problems = errors.Join(problems, errors.New(reply.Problem))
		case reply.Filtered:
			reached++
		}
	}
	return reached, problems
}

func (s *Session) saveNet(allow bool, hosts []string) error {
	if s.Policy.Net == policy.NetOpen {
		return ui.WithHint(errors.New("this project's network is open, so a rule would have no effect"),
			"run `boxenv init --net public` or `--net allowlist` first")
	}
	into, from := "net.deny", "net.allow"
	if allow {
		into, from = from, into
	}
	return policy.EditLocal(s.Project, func(config policy.Text) policy.Text {
		for _, host := range hosts {
			host = strings.ToLower(strings.TrimSpace(host))
			config = config.Remove(from, host).Add(into, host)
		}
		return config
	})
}
