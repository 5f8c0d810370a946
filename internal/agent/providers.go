package agent

import (
	"slices"
	"strings"

	"boxenv/internal/base/plain"
	"boxenv/internal/base/text"
	"boxenv/internal/policy"
)

// This file works out whom an agent is set to call, who pays for that, and whether its login may go there.

// NoKey is the value of a stand-in key. Its only job is to outrank the login.
const NoKey = "boxenv-has-no-key-for-this-gateway"

// Payment is what a box needs so that the agent calls the same provider as on the host, and pays in the same way.
type Payment struct {
	// Pass names the variables of the host's that the provider needs.
	Pass []string
	// StandIns names the variables to set to NoKey.
	StandIns []string
	// Hosts lists the provider's hosts, which an allowlist should include.
	Hosts []string
	// WithholdLogin asks that the box does not get the user's login, because the agent would send it to a stranger.
	WithholdLogin bool

	// OtherProvider reports that the agent calls somebody other than its maker, and has what it needs for that.
	OtherProvider bool
	// Payer names the variable or the setting that pays the other provider. It is empty if a file does, or nothing.
	Payer string

	// Refusal, if it is not nil, is why the agent must not run: it would fail, or bill another account.
	Refusal *Finding
}

// chooser works out a Payment.
type chooser struct {
	*Setup
	values values

	payment Payment
	// withheld names the variables that only the agent's env file on the host has.
	withheld []string
	// noLogin reports that the box does not get the user's login.
	noLogin bool
}

// ChoosePayment works out what the agent's provider needs. hasOwnKey says that the project has a key for the agent, so
// that the box gets no login anyway. withheld names the variables of the agent's env file that the box does not get.
func (s *Setup) ChoosePayment(hasOwnKey bool, withheld []string) Payment {
	c := chooser{
		Setup:    s,
		values:   values{setup: s, settings: s.settings, proposed: map[string]string{}},
		withheld: withheld,
		noLogin:  hasOwnKey,
	}

	// The first provider that applies is the one that pays. A later one may still be a gateway that gets the login.
	chosen := false
	for _, provider := range s.Profile.Providers {
		if !c.values.uses(provider) {
			continue
		}
		c.askForAccess(provider)
		payer, lack := c.credential(provider)
		if provider.Gateway {
			c.keepLoginFrom(provider, lack != nil)
		}
		if !chosen {
			c.choose(provider, payer, lack)
		}
		chosen = true
	}

	c.checkSwitches()
	if !chosen {
		c.sayOtherAccounts()
	}
	return c.payment
}

// askForAccess asks for a provider's variables and hosts. If it is chosen only by settings that a box can write, it
// gets no host and no variable that could be a secret.
func (c *chooser) askForAccess(provider policy.Provider) {
	trusted := c.values.trusted()
	if trusted.uses(provider) {
		c.pass(provider.Env)
		c.askForHosts(trusted, provider)
	}

	for name, value := range c.Host.Env {
		if text.Matches(provider.Env, name) && plain.Is(name, value) {
			c.pass([]string{name})
		}
	}
}

// pass asks for the host's variables that match patterns, unless the box has them already.
func (c *chooser) pass(patterns []string) {
	for name, value := range c.Host.Env {
		if !text.Matches(patterns, name) {
			continue
		}
		_, inBox := c.Box.Variable(name)
		_, proposed := c.values.proposed[name]
		if !inBox && !proposed {
			c.values.proposed[name] = value
			c.payment.Pass = append(c.payment.Pass, name)
		}
	}
}

// askForHosts asks for the hosts that the profile lists for a provider, and for the one in its URL.
func (c *chooser) askForHosts(trusted values, provider policy.Provider) {
	for _, host := range provider.Hosts {
		c.payment.Hosts = append(c.payment.Hosts, trusted.fill(host))
	}
	if address, known := trusted.addressOf(provider); known {
		c.payment.Hosts = append(c.payment.Hosts, address.target.String())
	}
}

// choose makes a provider the one that pays, or refuses the run for what that provider lacks.
func (c *chooser) choose(provider policy.Provider, payer string, lack *Finding) {
	if lack != nil {
		c.refuse(*lack)
		return
	}
	c.payment.OtherProvider = true
	c.payment.Payer = payer

	extras := c.onlyOnHost(provider.Also)
	if len(extras) > 0 && c.Expected {
		c.Box.Say(Finding{
			Fact: c.Profile.Name + " does not get your shell's " + strings.Join(extras, " or "),
			Fix:  keysFix(extras...),
		})
	}
}

// refuse stops a run of the agent. If the agent only prints its version, or may be started later from a shell, the
// user is warned instead.
func (c *chooser) refuse(lack Finding) {
	mustStop := c.Running && !c.Profile.IsQuick(c.Args)
	switch {
	case mustStop && c.payment.Refusal == nil:
		c.payment.Refusal = &lack
	case !mustStop && c.Expected:
		c.Box.Say(lack)
	}
}

// isOnHost reports whether the agent has a variable when it runs on the host.
func (c *chooser) isOnHost(name string) bool {
	return c.Host.Env[name] != "" || slices.Contains(c.withheld, name)
}

// onlyOnHost returns those of the variables that the agent has on the host, and not in the box.
func (c *chooser) onlyOnHost(names []string) []string {
	return slices.DeleteFunc(c.values.missing(names), func(name string) bool { return !c.isOnHost(name) })
}

// sayOtherAccounts says when the user's shell chooses an account that the box does not use. The keys that pay by use
// are not among these, because the launch line names them.
func (c *chooser) sayOtherAccounts() {
	if !c.Running || c.noLogin {
		return
	}
	for _, name := range c.onlyOnHost(c.Profile.OtherLogins) {
		c.Box.Say(Finding{
			Fact:   "your shell's " + name + " stays outside, so " + c.Profile.Name + " does not use that account",
			Fix:    "log in once in this project's box, or store an API key with `boxenv keys set`",
			Repeat: true,
		})
	}
	for _, name := range c.onlyOnHost(c.Profile.OtherKeys) {
		c.Box.Say(Finding{
			Fact:   "your shell's " + name + " stays outside, so " + c.Profile.Name + " uses its login",
			Fix:    keysFix(name),
			Repeat: true,
		})
	}
}
