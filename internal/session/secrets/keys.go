// Package secrets is where the values of a project's keys enter a run. A plan names keys and contains no value, so all
// that a box gets of them passes through here.
//
// It defends sealed keys: the box gets a placeholder, and only the proxy on the host gets the value.
package secrets

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"boxenv/hooks"
	"boxenv/internal/runlog"
	"boxenv/keys"
)

// Keys has a project's keys, by name.
type Keys map[string]keys.Key

// Reading is a read of a project's keys that is under way. The keyring is another process, and may wait for the user,
// so a launch does other work meanwhile.
type Reading struct {
	done sync.WaitGroup
	keys Keys
	err  error
}

// BeginReading starts to read a vault's keys. It runs no key's command.
func BeginReading(vault keys.Vault) *Reading {
	r := &Reading{}
	r.done.Go(func() { r.keys, r.err = vault.Keys() })
	return r
}

// Wait returns once the read is over.
func (r *Reading) Wait() { r.done.Wait() }

// Keys waits for the read, and returns its result.
func (r *Reading) Keys() (Keys, error) {
	r.Wait()
	return r.keys, r.err
}

// Names returns the names of all keys, sorted.
func (k Keys) Names() []string { return slices.Sorted(maps.Keys(k)) }

func (k Keys) isSealed(name string) bool { return len(k[name].Hosts) > 0 }

// PlainNames returns the names of the keys whose values a box gets, sorted.
func (k Keys) PlainNames() []string { return slices.DeleteFunc(k.Names(), k.isSealed) }

// SealedHosts returns the hosts of each key that is sealed.
func (k Keys) SealedHosts() map[string][]string {
	hosts := map[string][]string{}
	for name, key := range k {
		if k.isSealed(name) {
			hosts[name] = key.Hosts
		}
	}
	return hosts
}

// Equals reports whether a key has a value. That is all that a plan may learn of one.
func (k Keys) Equals(name, value string) bool { return k[name].Value == value }

// ConcealIn keeps the values out of a log. Call it before the log's first event. A very short value is left alone,
// since it would match ordinary words.
func (k Keys) ConcealIn(log *runlog.Log) {
	for _, key := range k {
		if len(key.Value) >= hooks.MinSecret {
			log.Conceal(key.Value)
		}
	}
}

// Digests describes the values, so that they can be recognised in a commit or a diff.
func (k Keys) Digests() []hooks.Secret { return hooks.Secrets(keys.Values(k)) }

// StoredDigests describes the values in a vault, and those that its keys' commands have printed of late. It runs no
// command. With an error, it returns what it could read.
func StoredDigests(vault keys.Vault) ([]hooks.Secret, error) {
	stored, err := vault.Keys()
	digests := Keys(stored).Digests()
	for _, key := range stored {
		for _, encoded := range key.Printed {
			var digest hooks.Secret
			if json.Unmarshal([]byte(encoded), &digest) != nil {
				continue // A damaged digest could match nothing.
			}
			digests = append(digests, digest)
		}
	}
	return digests, err
}
