package home

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
)

// This file decides which login the box gets, and which tokens go back to the host.

const maxLogin = 1 << 20

// logins reads an agent's login on both sides. A file that cannot be read is no login.
func (h *Home) logins(agent plan.Agent) (host, box login) {
	hostData, _ := readHostFile(agent.Login.From, maxLogin)
	boxData, _ := h.read(agent.Login.To, maxLogin)

	return login{profile: agent.Profile.Login, data: hostData}, login{profile: agent.Profile.Login, data: boxData}
}

// prepareLogin gives the box the host's login. It takes a copy of that away again if the host has logged out, or the
// project has a key. Otherwise a login that was made in a box stays.
func (h *Home) prepareLogin(r *record, agent plan.Agent) error {
	path := agent.Login.To
	if path == "" {
		return nil
	}

	// While the project had a key, the login file was a link to one in memory that had the key.
	if info, err := h.root.Lstat(path); err == nil && !info.Mode().IsRegular() && !agent.OwnKey {
		if err := store.Clear(h.root, path); err != nil {
			return err
		}
	}

	// A run that was killed may have left the only good tokens here, so those go to the host first.
	if err := h.exchange(r, agent); err != nil {
		return err
	}

	host, box := h.logins(agent)
	if !agent.OwnKey && host.isPresent() && host.isWhole() {
		return h.copyLoginIn(r, agent, host, box)
	}

	hostIsWriting := len(host.data) > 0 && !host.isWhole()
	if r.Logins[path] && (agent.OwnKey || !hostIsWriting) {
		return h.withdrawLogin(r, agent, box)
	}

	return nil
}

func (h *Home) copyLoginIn(r *record, agent plan.Agent, host, box login) error {
	if err := h.give(agent, host, box); err != nil {
		return err
	}

	last := r.LastSyncs[agent.Login.To]
	if last.Tokens != host.tokensDigest() || last.From != sourceDigest(agent) {
		hostAccount, _ := h.accounts(agent, host, box)
		r.noteSync(agent, host, hostAccount)
	}

	return nil
}

func (h *Home) withdrawLogin(r *record, agent plan.Agent, box login) error {
	none := login{profile: box.profile}
	if err := h.give(agent, none, box); err != nil {
		return err
	}
	r.forgetLogin(agent.Login.To)

	return nil
}

// give makes the box's file agree with a login, and removes it if nothing is then left in it.
func (h *Home) give(agent plan.Agent, given, box login) error {
	fields := given.profile.Copy
	if box.agrees(given, fields) {
		return nil
	}

	data, err := box.with(given, fields)
	if err != nil {
		return err
	}
	if len(gjson.ParseBytes(data).Map()) == 0 {
		return h.root.Remove(agent.Login.To)
	}

	return h.write(agent.Login.To, data, 0o600)
}

// exchange lets the newest valid tokens win, if the box's login is a copy of the host's.
//
// Only tokens ever reach the host, and only the file and the account that they came from: never a host that has logged
// out, or has logged in as somebody else.
func (h *Home) exchange(r *record, agent plan.Agent) error {
	path := agent.Login.To
	if !r.Logins[path] {
		return nil
	}

	var pair loginPair
	pair.last, pair.hasLast = r.LastSyncs[path]
	if pair.hasLast && pair.last.From != sourceDigest(agent) {
		// The copy is of another file than the one that this run has.
		return nil
	}

	pair.host, pair.box = h.logins(agent)
	if pair.host.hasSameTokens(pair.box) {
		return nil
	}
	pair.hostAccount, pair.boxAccount = h.accounts(agent, pair.host, pair.box)

	switch {
	case pair.boxHasLoggedInAnew():
		r.forgetLogin(path)
		return nil
	case pair.boxHasRefreshed():
		return sendToHost(r, agent, pair)
	case pair.host.isValid() && pair.box.isWhole():
		// A box without a whole file is still writing it, or has logged out. Either is left alone.
		return h.sendToBox(r, agent, pair)
	default:
		return nil
	}
}

// loginPair is an agent's login on both sides, when their tokens differ.
type loginPair struct {
	host, box login
	// hostAccount and boxAccount are digests of whose they are. One that is not known is empty.
	hostAccount, boxAccount string
	// last is the last sync, if hasLast says that the record has it.
	last    lastSync
	hasLast bool
}

func (p loginPair) accountsAreKnown() bool { return p.hostAccount != "" && p.boxAccount != "" }

// boxHasLoggedInAnew reports a login in the box for an account that it has not been given.
func (p loginPair) boxHasLoggedInAnew() bool {
	isGivenAccount := p.boxAccount == p.hostAccount || p.boxAccount == p.last.Account

	return p.accountsAreKnown() && !isGivenAccount && p.box.isValid()
}

// boxHasRefreshed reports whether the box's tokens are the successors of the host's.
func (p loginPair) boxHasRefreshed() bool {
	if !p.box.isValid() || !p.host.hasPlaceForTokens() || !p.hostHasKeptItsLogin() {
		return false
	}

	return !p.host.isValid() || p.box.freshness() > p.host.freshness()
}

// hostHasKeptItsLogin reports whether the host still has the login of which the box's is a copy. If the host's tokens
// have changed since the last sync, they are another login's, unless it has only blanked them for being spent.
func (p loginPair) hostHasKeptItsLogin() bool {
	sameAccount := p.accountsAreKnown() && p.hostAccount == p.boxAccount

	switch {
	case p.last.Tokens == p.host.tokensDigest():
		return true
	case !p.host.isValid():
		return sameAccount || !p.accountsAreKnown()
	default:
		// Without a last sync, only the accounts can tell.
		return !p.hasLast && sameAccount
	}
}

// sendToHost puts the box's tokens into the host's file, and changes nothing else there.
func sendToHost(r *record, agent plan.Agent, pair loginPair) error {
	profile := agent.Profile.Login
	fields := append(slices.Clone(profile.Tokens), profile.Newest)

	data, err := pair.host.with(pair.box, fields)
	if err != nil {
		return err
	}
	if err := writeHostLogin(agent.Login.From, data); err != nil {
		return err
	}
	r.noteSync(agent, pair.box, pair.boxAccount)

	return nil
}

// writeHostLogin replaces the host's file. Its path is canonical, so a link on the way is new, may be a box's, and is
// not followed.
func writeHostLogin(path string, data []byte) error {
	dir, err := hostfs.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()

	return store.WriteIn(dir, filepath.Base(path), data, 0o600)
}

func (h *Home) sendToBox(r *record, agent plan.Agent, pair loginPair) error {
	if err := h.give(agent, pair.host, pair.box); err != nil {
		return err
	}

	// The record has the account that the box names. A document goes on naming the old one until the next launch.
	account := pair.hostAccount
	if agent.Profile.Login.AccountIn != "" {
		account = pair.boxAccount
	}
	r.noteSync(agent, pair.host, account)

	return nil
}

// accounts returns digests of whose the two logins are. One that is not known is empty.
func (h *Home) accounts(agent plan.Agent, host, box login) (hostAccount, boxAccount string) {
	profile := agent.Profile.Login
	hostData := host.data
	boxData := box.data

	for _, document := range agent.Documents {
		if document.File == profile.AccountIn {
			// A document that cannot be read names no account.
			hostData, _ = readHostFile(document.From, maxFile)
			boxData, _ = h.read(document.To, maxFile)
		}
	}

	return accountIn(hostData, profile.Account), accountIn(boxData, profile.Account)
}

// accountIn returns the digest of the account that a field of some JSON names, or "".
func accountIn(data []byte, field string) string {
	name := gjson.GetBytes(data, field).String()
	if field == "" || name == "" {
		return ""
	}

	return digest([]byte(name))
}

// nameAccount has the box's document name the host's account, if the box has been given the host's login.
func nameAccount(r *record, agent plan.Agent, host, box table) {
	field := agent.Profile.Login.Account
	account, _ := policy.Lookup(host, field).(string)

	last, hasLast := r.LastSyncs[agent.Login.To]
	if !hasLast || account == "" {
		return
	}

	// The whole table around the field describes the account, so all of that is replaced.
	if policy.Lookup(box, field) != account {
		top, _, _ := strings.Cut(field, ".")
		box[top] = host[top]
	}

	last.Account = digest([]byte(account))
	r.LastSyncs[agent.Login.To] = last
}
