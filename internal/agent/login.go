package agent

import (
	"path/filepath"

	"boxenv/internal/policy"
)

// This file keeps a subscription's login from whoever is not the agent's maker, and notices a login that is no file.

// LoginPath returns where the agent's login file is on the host.
func (s *Setup) LoginPath() string {
	return filepath.Join(s.Folder.OnHost, s.Profile.Login.File)
}

// CheckKeyring reports whether the agent is set to keep its login in the keyring, which no box can reach. A login file
// is then a leftover, and may be another account's. It tells the user, unless the project has its own key.
func (s *Setup) CheckKeyring(hasOwnKey bool) (onlyInKeyring bool) {
	setting := s.Profile.Login.Keyring
	store, _ := s.settings.trusted().get(setting)
	onlyInKeyring = store == "keyring"
	probablyInKeyring := store == "auto" && s.Box.Copyable(s.LoginPath()) == ""

	if (onlyInKeyring || probablyInKeyring) && !hasOwnKey && s.Expected {
		s.Box.Say(Finding{
			Fact: s.Profile.Name + " keeps your login in the keyring, which no box can reach",
			Fix: "log in once in this project's box; or set " + setting +
				` = "file" on the host, and log in again there`,
		})
	}
	return onlyInKeyring
}

// keepLoginFrom sees to it that a gateway does not get the login. Outranking the login with a key is better than
// taking it away, since the project's other boxes use the same file.
func (c *chooser) keepLoginFrom(gateway policy.Provider, lacksCredential bool) {
	standIn := gateway.StandIn
	if standIn == "" {
		c.withholdLogin()
		return
	}
	if c.values.get(standIn) != "" {
		return
	}

	// A stand-in must not outrank a real credential, and is of no use if the settings empty its variable again.
	_, isOverridden := c.values.fromSettings(standIn)
	if !lacksCredential || isOverridden {
		c.withholdLogin()
		return
	}
	c.values.proposed[standIn] = NoKey
	c.payment.StandIns = append(c.payment.StandIns, standIn)
}

// withholdLogin asks that a subscription's login stays out of the box.
func (c *chooser) withholdLogin() {
	if c.noLogin || c.loginIsKey() {
		return
	}
	c.noLogin = true
	c.payment.WithholdLogin = true
}

// loginIsKey reports that the box gets a login file with an API key and no subscription in it. Such a file is what
// people make for a gateway.
func (c *chooser) loginIsKey() bool {
	login := c.Profile.Login
	path := c.Box.Copyable(c.LoginPath())
	if login.KeyField == "" || path == "" || c.noLogin {
		return false
	}

	// A file that cannot be decoded has no key.
	table, _ := policy.DecodeTable(path, c.Host.head(path, maxSettings))
	hasKey := policy.Lookup(table, login.KeyField) != nil
	hasSubscription := policy.Lookup(table, login.Tokens[0]) != nil
	return hasKey && !hasSubscription
}
