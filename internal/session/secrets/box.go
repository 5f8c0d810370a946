package secrets

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"boxenv/hooks"
	"boxenv/internal/network"
	"boxenv/internal/network/proxy"
	"boxenv/internal/plan"
	"boxenv/keys"
)

// ForBox has the keys as one box gets them: the value of each plain key, and a placeholder for each sealed one.
type ForBox struct {
	values map[string]string
	// sealed has the names of the keys that are sealed.
	sealed map[string]bool
}

// Split returns what a box with a plan gets of the keys, and what only the proxy gets.
func Split(all Keys, inputs plan.Inputs, p plan.Plan) (ForBox, []proxy.Seal) {
	box := ForBox{values: keys.Values(all), sealed: map[string]bool{}}
	for name := range all {
		box.sealed[name] = all.isSealed(name)
	}

	var seals []proxy.Seal
	for _, name := range slices.Sorted(maps.Keys(p.Net.Seals)) {
		seal := proxy.Seal{
			Name:        name,
			Value:       all[name].Value,
			Placeholder: placeholder(inputs, name, all[name].Value),
			Hosts:       p.Net.Seals[name],
			Roots:       p.Net.Roots[name],
		}
		box.values[name] = seal.Placeholder
		seals = append(seals, seal)
	}
	return box, seals
}

// placeholder stands for a sealed key in a box, and is the same in every run. It has nothing of the value but a
// well-known prefix, which some clients check for.
func placeholder(inputs plan.Inputs, name, value string) string {
	for _, prefix := range inputs.Policy.Profiles.Network.Key(name).Prefixes {
		if strings.HasPrefix(value, prefix) {
			return prefix + inputs.Placeholder(name)
		}
	}
	return inputs.Placeholder(name)
}

// Values returns what the box gets for each key.
func (b ForBox) Values() map[string]string { return maps.Clone(b.values) }

// Placeholders returns what the box gets for the sealed keys alone.
func (b ForBox) Placeholders() map[string]string {
	placeholders := b.Values()
	maps.DeleteFunc(placeholders, func(name, _ string) bool { return !b.sealed[name] })
	return placeholders
}

// plainValues returns what the box gets for the keys that are not sealed.
func (b ForBox) plainValues() map[string]string {
	values := b.Values()
	maps.DeleteFunc(values, func(name, _ string) bool { return b.sealed[name] })
	return values
}

// FillFiles returns a copy of a plan whose files have their secrets: keys, and what the box needs of the run's proxy.
func (b ForBox) FillFiles(p plan.Plan, net *network.Network) (plan.Plan, error) {
	p.Mounts = slices.Clone(p.Mounts)
	for i, mount := range p.Mounts {
		data, err := b.content(mount, net)
		if err != nil {
			return plan.Plan{}, err
		}
		p.Mounts[i].Data = data
	}
	return p, nil
}

// content returns the data of a mount, with the secret that it asks for.
func (b ForBox) content(mount plan.Mount, net *network.Network) ([]byte, error) {
	switch {
	case mount.Authority:
		// This follows the host's certificates, whose last line may have no end.
		return append([]byte("\n"), net.Authority()...), nil
	case mount.Proxy:
		return withProxy(mount.Data, net.URL), nil
	case mount.Key != "":
		return json.Marshal(map[string]string{mount.KeyField: b.values[mount.Key]})
	case mount.Path == plan.Secrets:
		// These are for the git hooks in the box. A placeholder may be committed, and a box gets not even a digest of
		// the value that it stands for.
		return json.Marshal(hooks.Secrets(b.plainValues()))
	default:
		return mount.Data, nil
	}
}

// withProxy fills the port and the credentials of the run's proxy into a template.
func withProxy(template []byte, proxyURL string) []byte {
	// The URL is boxenv's own, so it parses. An error would also quote the password.
	parsed, _ := url.Parse(proxyURL)
	password, _ := parsed.User.Password()
	replacer := strings.NewReplacer("@PORT@", parsed.Port(), "@USER@", parsed.User.Username(), "@PASSWORD@", password)
	return []byte(replacer.Replace(string(template)))
}

// Environment returns the variables of a box's command as NAME=VALUE, sorted by name. hostEnv has the host's.
func (b ForBox) Environment(p plan.Plan, proxyURL string, hostEnv map[string]string) []string {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		variable := p.Env[name]
		value := variable.Value
		switch {
		case variable.Key != "":
			value = b.values[variable.Key]
		case variable.Proxy:
			value = proxyURL
		case variable.FromHost:
			value = hostEnv[name]
		}
		env = append(env, name+"="+value)
	}
	return env
}
