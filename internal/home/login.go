package home

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
)

const maxLogin = 1 << 20

// login is the content of a login file, or nothing.
type login struct {
	policy.Login

	data []byte
}

func (l login) field(path string) gjson.Result { return gjson.GetBytes(l.data, path) }

// present reports a login of any kind, even one whose tokens the agent has blanked.
func (l login) present() bool {
	return slices.ContainsFunc(l.Copy, func(path string) bool { return l.field(path).Type != gjson.Null })
}

func (l login) valid() bool {
	return gjson.ValidBytes(l.data) && !slices.ContainsFunc(l.Tokens, func(path string) bool { return l.field(path).Str == "" })
}

func (l login) newerThan(other login) bool {
	stamp := func(l login) int64 {
		if at, err := time.Parse(time.RFC3339, l.field(l.Newest).Str); err == nil {
			return at.UnixNano()
		}
		return int64(l.field(l.Newest).Num)
	}
	return stamp(l) > stamp(other)
}

func (l login) same(other login, paths ...string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool { return l.field(path).String() != other.field(path).String() })
}

// with returns l's content with other's fields at paths. All else stays byte for byte.
func (l login) with(other login, paths []string) (data []byte, err error) {
	if data = l.data; !gjson.ValidBytes(data) || !gjson.ParseBytes(data).IsObject() {
		data = []byte("{}")
	}
	for _, path := range paths {
		if value := other.field(path); value.Exists() {
			data, err = sjson.SetRawBytes(data, path, []byte(value.Raw))
		} else {
			data, err = sjson.DeleteBytes(data, path)
		}
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

func (h *Home) logins(agent plan.Agent) (host, box login) {
	host.Login, box.Login = agent.Profile.Login, agent.Profile.Login
	// A file that cannot be read is no login.
	host.data, _ = store.Read(hostfs.OpenCanonical, agent.Login.From, maxLogin)
	box.data, _ = store.Read(h.root.OpenFile, agent.Login.To, maxLogin)
	return host, box
}

// startLogin gives the box the host's login, or takes it away if the host has
// logged out or the project has a key. A login made in the box stays there.
func (h *Home) startLogin(s *seeds, agent plan.Agent) error {
	path := agent.Login.To
	if path == "" {
		return nil
	}
	if info, err := h.root.Lstat(path); err == nil && !info.Mode().IsRegular() && !agent.OwnKey {
		if err := store.Clear(h.root, path); err != nil { // It led to a key that is gone.
			return err
		}
	}
	// A run that was killed may have left the only good token here.
	if err := h.exchange(s, agent); err != nil {
		return err
	}
	host, box := h.logins(agent)
	switch {
	case !agent.OwnKey && host.present() && gjson.ValidBytes(host.data):
		if err := h.give(agent, host, box); err != nil {
			return err
		}
		if was := s.Ties[path]; was.Tokens != host.digest() || was.From != digest([]byte(agent.Login.From)) {
			account, _ := h.accounts(agent, host, box)
			s.tie(agent, host, account)
		}
	case s.Logins[path] && (agent.OwnKey || len(host.data) == 0 || gjson.ValidBytes(host.data)):
		if err := h.give(agent, login{Login: host.Login}, box); err != nil {
			return err
		}
		s.untie(path)
	}
	return nil
}

// give writes the host's login into the box's file.
func (h *Home) give(agent plan.Agent, host, box login) error {
	if box.same(host, host.Copy...) {
		return nil
	}
	data, err := box.with(host, host.Copy)
	if err != nil {
		return err
	}
	if len(gjson.ParseBytes(data).Map()) == 0 {
		return h.root.Remove(agent.Login.To)
	}
	return h.write(agent.Login.To, data, 0o600)
}

// writeLogin replaces the host's login file. Its path is canonical, so a link on the way is new, and may be a box's.
func writeLogin(path string, data []byte) error {
	dir, err := hostfs.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return store.WriteIn(dir, filepath.Base(path), data, 0o600)
}

// exchange lets the newest valid tokens win. Only tokens ever reach the host, and only the file and the
// account that they came from: never a host that has logged out, or has logged in as somebody else.
func (h *Home) exchange(s *seeds, agent plan.Agent) error {
	path := agent.Login.To
	was, tied := s.Ties[path]
	if !s.Logins[path] || tied && was.From != digest([]byte(agent.Login.From)) {
		return nil
	}
	host, box := h.logins(agent)
	if host.same(box, host.Tokens...) {
		return nil
	}
	hostAccount, boxAccount := h.accounts(agent, host, box)
	known := hostAccount != "" && boxAccount != ""
	if known && boxAccount != hostAccount && boxAccount != was.Account && box.valid() {
		s.untie(path) // It was made in the box.
		return nil
	}
	hasTokens := host.field(host.Tokens[0]).Exists() && gjson.ValidBytes(host.data)
	// If the host's tokens have changed too they are another login's, unless it has blanked them for being spent.
	continues := was.Tokens == host.digest() || !host.valid() && (!known || hostAccount == boxAccount) ||
		!tied && known && hostAccount == boxAccount
	switch {
	case hasTokens && box.valid() && continues && (!host.valid() || box.newerThan(host)):
		data, err := host.with(box, append(slices.Clone(host.Tokens), host.Newest))
		if err == nil {
			err = writeLogin(agent.Login.From, data)
		}
		if err != nil {
			return err
		}
		s.tie(agent, box, boxAccount)
	// Half a file is one that the agent is still writing, and none means it has logged out.
	case host.valid() && gjson.ValidBytes(box.data):
		if err := h.give(agent, host, box); err != nil {
			return err
		}
		if host.AccountIn == "" { // Otherwise the box's document names the same account until the next launch.
			boxAccount = hostAccount
		}
		s.tie(agent, host, boxAccount)
	}
	return nil
}

// tie is what the box's login was when it was last the same as the host's. It holds digests.
type tie struct {
	From    string `json:"from"`
	Tokens  string `json:"tokens"`
	Account string `json:"account"`
}

func (s *seeds) tie(agent plan.Agent, l login, account string) {
	s.Logins[agent.Login.To] = true
	s.Ties[agent.Login.To] = tie{digest([]byte(agent.Login.From)), l.digest(), account}
}

func (s *seeds) untie(path string) {
	delete(s.Logins, path)
	delete(s.Ties, path)
}

func (l login) digest() string {
	var tokens []byte
	for _, path := range l.Tokens {
		tokens = append(append(tokens, l.field(path).Str...), 0)
	}
	return digest(tokens)
}

// accounts returns digests of whose the two logins are. One that is not known is empty.
func (h *Home) accounts(agent plan.Agent, host, box login) (hostAccount, boxAccount string) {
	for _, d := range agent.Documents {
		if d.File == host.AccountIn {
			host.data, _ = store.Read(hostfs.OpenCanonical, d.From, maxFile)
			box.data, _ = store.Read(h.root.OpenFile, d.To, maxFile)
		}
	}
	account := func(l login) string {
		if name := l.field(l.Account).String(); l.Account != "" && name != "" {
			return digest([]byte(name))
		}
		return ""
	}
	return account(host), account(box)
}

// nameAccount has the box's document name the host's account, once the box has been given that login.
func (s *seeds) nameAccount(agent plan.Agent, host, box table) {
	field := agent.Profile.Login.Account
	account, _ := policy.Lookup(host, field).(string)
	was, tied := s.Ties[agent.Login.To]
	if !tied || account == "" {
		return
	}
	if name, _, _ := strings.Cut(field, "."); policy.Lookup(box, field) != account {
		box[name] = host[name]
	}
	was.Account = digest([]byte(account))
	s.Ties[agent.Login.To] = was
}
