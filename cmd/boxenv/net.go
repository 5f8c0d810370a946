package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/internal/base/text"
	"boxenv/internal/broker"
	"boxenv/internal/policy"
)

func netCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "net",
		Short: "Allow or deny a host in this project's running boxes",
		Long: `Change the rules of this project's running boxes. A HOST is example.com,
*.example.com, an address, a CIDR range, any of these with a :port, or a preset
such as @npm. A denial ends the connections that it covers.`,
	}
	for _, sub := range []struct{ verb, short string }{{"allow", "Let boxes reach a host"}, {"deny", "Keep boxes from a host"}} {
		var save bool
		var only string
		change := &cobra.Command{
			Use: sub.verb + " HOST...", Short: sub.short, Args: cobra.MinimumNArgs(1),
			RunE: func(_ *cobra.Command, hosts []string) error {
				h, err := openLoosely()
				if err != nil {
					return err
				}
				done, err := h.changeNet(sub.verb == "allow", hosts, save, only)
				if done != "" {
					say(done)
				}
				return err
			},
		}
		change.Flags().BoolVar(&save, "save", false, "keep it for later runs, in your own settings for this project")
		change.Flags().StringVar(&only, "run", "", "change only this run; \"boxenv log\" shows the names")
		change.MarkFlagsMutuallyExclusive("save", "run")
		cmd.AddCommand(change)
	}
	return cmd
}

// changeNet returns what it has done, even with an error.
func (h here) changeNet(allow bool, hosts []string, save bool, only string) (string, error) {
	rules, err := h.Policy.Profiles.Network.Rules("", hosts...)
	if err != nil {
		return "", err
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
		if err := h.saveNet(allow, hosts); err != nil {
			return "", err
		}
		places = append(places, "in "+policy.LocalFile(h.Project))
	}
	reached, err := h.tellRunning(request, only)
	if reached > 0 {
		places = append(places, "in "+text.Count(reached, "run")+" under way")
	}
	if len(places) == 0 && err == nil {
		err = withHint(errors.New("no box of this project is running in public or allowlist mode"), "--save keeps the rule for later runs")
	}
	if len(places) == 0 {
		return "", err
	}
	return verb + strings.Join(hosts, ", ") + " " + strings.Join(places, " and "), err
}

func (h here) tellRunning(request broker.Request, only string) (reached int, problems error) {
	dir := broker.In(h.Project.State())
	for _, id := range broker.Running(dir) {
		if only != "" && id != only {
			continue
		}
		reply, err := broker.Send(dir, id, request)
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

func (h here) saveNet(allow bool, hosts []string) error {
	if h.Policy.Net == policy.NetOpen {
		return withHint(errors.New("this project's network is open, so a rule would have no effect"), "run `boxenv init --net public` or `--net allowlist` first")
	}
	into, from := "net.deny", "net.allow"
	if allow {
		into, from = from, into
	}
	return policy.EditLocal(h.Project, func(config policy.Text) policy.Text {
		for _, host := range hosts {
			host = strings.ToLower(strings.TrimSpace(host))
			config = config.Remove(from, host).Add(into, host)
		}
		return config
	})
}
