package main

import (
	"fmt"
	"strings"

	"boxenv/internal/base/text"
	"boxenv/internal/gate"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/workspace/draft"
)

const missingConfig = policy.FileName + " is gone, so its rules do not apply; restore it, or accept that with `boxenv allow`"

// announce prints the launch line.
func (h here) announce(request plan.Run, verdict gate.Verdict, p plan.Plan) {
	if h.Policy.Missing {
		say(missingConfig)
	}
	access := "read-only"
	if request.Writable {
		access = "writable"
	}
	why := verdict.Summary
	if request.Writable && !verdict.Clean {
		why = "after a checkpoint; " + why
	}
	if inDraft, ok := request.Draft.(*draft.Draft); ok {
		access, why = "draft "+inDraft.Name, "your files stay as they are"
	}
	keys := text.Count(len(request.Keys), "key")
	if len(request.Sealed) > 0 {
		keys += fmt.Sprintf(" (%d sealed)", len(request.Sealed))
	}
	parts := []string{access + " (" + why + ")", keys, "network " + string(h.Policy.Net)}
	for _, port := range p.Net.HostPorts {
		parts = append(parts, fmt.Sprint("your port ", port))
	}
	for _, word := range h.Policy.Share {
		parts = append(parts, word.Value+" shared")
	}
	if limits := p.Limits.Describe(); len(limits) > 0 {
		parts = append(parts, "at most "+strings.Join(limits, ", "))
	}
	if p.BilledKey != "" {
		parts = append(parts, p.BilledKey+" pays, not a subscription")
	}
	if len(p.Hidden) > 0 {
		parts = append(parts, strings.Join(p.Hidden, ", ")+" hidden")
	}
	if h.Policy.SharedHome {
		parts = append(parts, "home shared")
	}
	if request.Writable {
		parts = append(parts, verdict.Notes...)
	}
	for _, agent := range p.Agents {
		for _, name := range agent.Profile.BilledKeys {
			if _, passed := p.Env[name]; agent.Running && !agent.OwnKey && !passed && h.Host.Env[name] != "" {
				parts = append(parts, "your shell's "+name+" stays outside")
			}
		}
	}
	say(strings.Join(parts, " · "))
}
