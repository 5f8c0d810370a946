package home

import (
	"os"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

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
	host.data, _ = store.Read(os.OpenFile, agent.Login.From, maxLogin)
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
	host, box := h.logins(agent)
	if s.Logins[path] {
		// A run that was killed may have left the only good token here.
		if err := h.exchange(agent, host, box); err != nil {
			return err
		}
		host, box = h.logins(agent)
	}
	switch {
	case !agent.OwnKey && host.present() && gjson.ValidBytes(host.data):
		if err := h.give(agent, host, box); err != nil {
			return err
		}
		s.Logins[path] = true
	case s.Logins[path] && (agent.OwnKey || len(host.data) == 0 || gjson.ValidBytes(host.data)):
		if err := h.give(agent, login{Login: host.Login}, box); err != nil {
			return err
		}
		delete(s.Logins, path)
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

// exchange lets the newest valid tokens win. Only tokens ever reach the host,
// and never a host that has logged out.
func (h *Home) exchange(agent plan.Agent, host, box login) error {
	hasTokens := host.field(host.Tokens[0]).Exists() && gjson.ValidBytes(host.data)
	sameAccount := host.Account == "" || host.same(box, host.Account)
	switch {
	case host.same(box, host.Tokens...):
	case hasTokens && box.valid() && sameAccount && (!host.valid() || box.newerThan(host)):
		data, err := host.with(box, append(slices.Clone(host.Tokens), host.Newest))
		if err != nil {
			return err
		}
		return store.Write(agent.Login.From, data, 0o600)
	// Half a file is one that the agent is still writing, and none means it has logged out.
	case host.valid() && gjson.ValidBytes(box.data):
		return h.give(agent, host, box)
	}
	return nil
}
