package session

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"boxenv/hooks"
	"boxenv/internal/guest"
	"boxenv/internal/network/proxy"
	"boxenv/internal/plan"
	"boxenv/keys"
)

// A plan names keys and holds none. This file is where their values enter a run.

// sealedHosts returns the hosts of each key that is sealed.
func sealedHosts(all map[string]keys.Key) map[string][]string {
	hosts := map[string][]string{}
	for name, key := range all {
		if len(key.Hosts) > 0 {
			hosts[name] = key.Hosts
		}
	}
	return hosts
}

func (r *run) holds(key, value string) bool { return r.keys[key].Value == value }

// placeholder is the same in every run, and holds nothing of the value but a well-known prefix.
func (s *Session) placeholder(name, value string) string {
	prefix := ""
	prefixes := s.Policy.Profiles.Network.Key(name).Prefixes
	if at := slices.IndexFunc(prefixes, func(p string) bool { return strings.HasPrefix(value, p) }); at >= 0 {
		prefix = prefixes[at]
	}
	return prefix + s.Placeholder(name)
}

// splitKeys gives the box a placeholder for each sealed key, and returns what only the proxy gets.
func (r *run) splitKeys() (seals []proxy.Seal) {
	r.values = keys.Values(r.keys)
	for _, name := range slices.Sorted(maps.Keys(r.plan.Net.Seals)) {
		value := r.values[name]
		r.values[name] = r.placeholder(name, value)
		seals = append(seals, proxy.Seal{
			Name: name, Placeholder: r.values[name], Value: value, Hosts: r.plan.Net.Seals[name], Roots: r.plan.Net.Roots[name],
		})
	}
	return seals
}

// withSecrets returns the plan with its files filled in.
func (r *run) withSecrets() plan.Plan {
	p := r.plan
	p.Mounts = slices.Clone(p.Mounts)
	for i := range p.Mounts {
		switch m := &p.Mounts[i]; { // Text always encodes.
		case m.Authority:
			m.Data = append([]byte("\n"), r.net.Authority()...)
		case m.Proxy:
			u, _ := url.Parse(r.net.URL) // It is boxenv's own.
			password, _ := u.User.Password()
			m.Data = []byte(strings.NewReplacer("@PORT@", u.Port(), "@USER@", u.User.Username(), "@PASSWORD@", password).Replace(string(m.Data)))
		case m.Key != "":
			m.Data, _ = json.Marshal(map[string]string{m.KeyField: r.values[m.Key]})
		case m.Path == plan.Secrets:
			// A placeholder may be committed, and a box gets not even a digest of what it stands for.
			readable := maps.Clone(r.values)
			maps.DeleteFunc(readable, func(name, _ string) bool { return len(r.keys[name].Hosts) > 0 })
			m.Data, _ = json.Marshal(hooks.Secrets(readable))
		}
	}
	return p
}

// job is the command, with its variables' values.
func (r *run) job() guest.Job {
	job := guest.Job{Program: r.plan.Program, Args: r.plan.Args, Dir: r.plan.Dir}
	if r.Tracer != nil {
		job.Program, job.Args = "", slices.Concat(r.Tracer, []string{cmp.Or(job.Program, job.Args[0])}, job.Args[1:])
	}
	for _, name := range slices.Sorted(maps.Keys(r.plan.Env)) {
		variable := r.plan.Env[name]
		switch {
		case variable.Key != "":
			variable.Value = r.values[variable.Key]
		case variable.Proxy:
			variable.Value = r.net.URL
		case variable.FromHost:
			variable.Value = r.Host.Env[name]
		}
		job.Env = append(job.Env, name+"="+variable.Value)
	}
	return job
}

// StoreName is what a kind of store is called in a sentence.
func StoreName(kind keys.Kind) string {
	if kind == keys.File {
		return "file store"
	}
	return string(kind)
}
