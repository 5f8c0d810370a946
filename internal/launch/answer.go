package launch

import (
	"errors"
	"slices"
	"strings"

	"boxenv/internal/broker"
	"boxenv/internal/network/netrule"
	"boxenv/internal/network/proxy"
	"boxenv/internal/runlog"
)

// answer carries out a request from the control socket.
func (n *network) answer(request broker.Request) broker.Reply {
	reply := broker.Reply{Filtered: n.Plan.Net.Mode.Filtered(), Open: n.Plan.Net.Mode == netrule.Open}
	if end := n.end.Load(); request.Stop && end != nil {
		(*end)(errors.New("this run was stopped from `boxenv watch`"))
	} else if request.Stop {
		reply.Problem = "it is still starting"
	}
	if reply.PID = int(n.pid.Load()); !reply.Filtered {
		return reply
	}
	var problems []string
	for i, host := range slices.Concat(request.Allow, request.Deny) {
		rule, err := netrule.Parse(host, proxy.Live)
		if err == nil && i < len(request.Allow) {
			n.Log(runlog.Event{Kind: runlog.Ruled, Host: host, Reason: "allow"})
			err = n.proxy.Allow(rule)
		} else if err == nil {
			n.Log(runlog.Event{Kind: runlog.Ruled, Host: host, Reason: "deny"})
			n.proxy.Deny(rule)
		}
		if err != nil {
			problems = append(problems, err.Error())
		}
	}
	reply.Problem = strings.Join(slices.Compact(problems), "; ")
	for _, host := range n.proxy.Waiting() {
		reply.Waiting = append(reply.Waiting, n.Redact(host))
	}
	return reply
}
