package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/internal/launch"
	"boxenv/internal/policy"
	"boxenv/keys"
)

// sealOptions are the flags of the commands that store keys.
type sealOptions struct {
	seal, plain bool
	hosts       []string
}

func (o *sealOptions) attach(cmd *cobra.Command, withHosts bool) *cobra.Command {
	cmd.Flags().BoolVar(&o.seal, "seal", false, "give boxes a placeholder for a well-known key, and its value only to that key's provider")
	cmd.Flags().BoolVar(&o.plain, "no-seal", false, "give boxes the value, even if it was sealed or keys.seal is set")
	cmd.MarkFlagsMutuallyExclusive("seal", "no-seal")
	if withHosts {
		cmd.Flags().StringSliceVar(&o.hosts, "host", nil, "seal it for this host; can be repeated")
		cmd.MarkFlagsMutuallyExclusive("host", "no-seal")
	}
	return cmd
}

// check is for `keys set`, before the value is asked for.
func (o sealOptions) check(h here, name string) error {
	if _, err := policy.SealHosts(o.hosts); err != nil || o.hosts != nil && len(o.hosts) == 0 {
		return errors.New("--host takes a full name, such as api.example.com, *.example.com or api.example.com:8443") // It may be the value.
	}
	if o.seal && len(o.hosts) == 0 && h.Policy.Profiles.Network.Key(name).Hosts == nil {
		return withHint(errors.New("boxenv does not know where "+name+" is sent"), "name its host with --host api.example.com")
	}
	return nil
}

// hostsFor returns where a new value may go. A key that was sealed stays so, unless the user says otherwise.
func (o sealOptions) hostsFor(p policy.Policy, name string, old keys.Key) []string {
	switch {
	case o.plain:
		return nil
	case len(o.hosts) > 0:
		return o.hosts
	case len(old.Hosts) == 0 && (o.seal || p.SealKeys):
		return p.Profiles.Network.Key(name).Hosts
	}
	return old.Hosts
}

func (h here) reportSeals(stored map[string]keys.Key, options sealOptions) {
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		switch hosts, known := stored[name].Hosts, h.Policy.Profiles.Network.Key(name).Hosts; {
		case len(hosts) > 0:
			say(name + " is sealed: boxes get a placeholder, and only " + strings.Join(hosts, ", ") + " gets the value")
		case options.seal:
			say(name + " is NOT sealed, because boxenv does not know its host; `boxenv keys set " + name + " --host HOST` seals it")
		case len(known) > 0 && !options.plain:
			hint("boxes can read " + name + "; `boxenv keys set " + name + " --seal` lets them use it without seeing it")
		}
	}
}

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

// splitKeys puts a placeholder in the place of each sealed key.
func (h here) splitKeys(all map[string]keys.Key) launch.Keys {
	split := launch.Keys{InBox: keys.Values(all), Sealed: map[string]string{}}
	for name := range sealedHosts(all) {
		split.InBox[name], split.Sealed[name] = h.placeholder(name, all[name].Value), all[name].Value
	}
	return split
}

// placeholder is the same in every run, and holds nothing of the value but a well-known prefix.
func (h here) placeholder(name, value string) string {
	prefix := ""
	prefixes := h.Policy.Profiles.Network.Key(name).Prefixes
	if at := slices.IndexFunc(prefixes, func(p string) bool { return strings.HasPrefix(value, p) }); at >= 0 {
		prefix = prefixes[at]
	}
	return fmt.Sprintf("%sboxenv_sealed_%.16x", prefix, sha256.Sum256([]byte(h.Project.ID()+name)))
}
