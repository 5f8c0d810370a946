package main

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"boxenv/internal/base/ui"
	"boxenv/internal/policy"
	"boxenv/internal/session"
	"boxenv/internal/session/notice"
	"boxenv/keys"
)

// storeOptions are the flags of the commands that store keys: set, import and registry.
type storeOptions struct {
	keyScope

	seal   bool
	noSeal bool
	// hosts lists where a sealed value may go.
	hosts []string
}

func (o *storeOptions) addSealFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.seal, "seal", false,
		"give boxes a placeholder for a well-known key, and its value only to that key's provider")
	cmd.Flags().BoolVar(&o.noSeal, "no-seal", false, "give boxes the value, even if it was sealed or keys.seal is set")
	cmd.MarkFlagsMutuallyExclusive("seal", "no-seal")
}

// checkSealFlags comes before the value is asked for, so that the user does not type it in vain.
func (o *storeOptions) checkSealFlags(s *session.Session, name string) error {
	_, err := policy.SealHosts(o.hosts)
	givenEmpty := o.hosts != nil && len(o.hosts) == 0
	if err != nil || givenEmpty {
		// The error itself is not shown, since what was typed as a host may be the value.
		return errors.New("--host takes a full name, such as api.example.com, *.example.com or api.example.com:8443")
	}
	if o.seal && len(o.hosts) == 0 && s.Policy.Profiles.Network.Key(name).Hosts == nil {
		err := errors.New("boxenv does not know where " + name + " is sent")
		return ui.WithHint(err, "name its host with --host api.example.com")
	}
	return nil
}

// hostsFor returns where a new value may go. A key that was sealed stays so, unless the user says otherwise.
func (o *storeOptions) hostsFor(p policy.Policy, name string, old keys.Key) []string {
	switch {
	case o.noSeal:
		return nil
	case len(o.hosts) > 0:
		return o.hosts
	case len(old.Hosts) == 0 && (o.seal || p.SealKeys):
		return p.Profiles.Network.Key(name).Hosts
	}
	return old.Hosts
}

// hostsFunc is what a vault calls, under its lock, to learn where each key that it stores may go.
type hostsFunc = func(name string, old keys.Key) []string

// storeFunc changes a vault, and returns the keys that it has stored.
type storeFunc func(keys.Vault, hostsFunc) (map[string]keys.Key, error)

func (o *storeOptions) storeValues(s *session.Session, values map[string]string) error {
	return o.store(s, func(vault keys.Vault, hostsFor hostsFunc) (map[string]keys.Key, error) {
		return vault.SetSealed(values, hostsFor)
	})
}

// store calls set, and tells the user where the keys now are and who can read them.
func (o *storeOptions) store(s *session.Session, set storeFunc) error {
	vault := o.vault(s)
	earlierKind, err := vault.Store()
	if err != nil {
		return err
	}
	var wereShared []string
	stored, err := set(vault, func(name string, old keys.Key) []string {
		if old.Shared {
			wereShared = append(wereShared, name)
		}
		return o.hostsFor(s.Policy, name, old)
	})
	if err != nil {
		return err
	}

	// The keys are stored by now, and the user has to hear that even if this fails.
	kind, kindErr := vault.Store()
	names := slices.Sorted(maps.Keys(stored))
	user.Say("stored " + strings.Join(names, ", ") + " in the " + notice.StoreName(kind))
	if earlierKind == "" && kind == keys.File {
		o.explainFileStore(vault)
	}
	if o.shared {
		user.Say("it is shared: a project gets it once you run `boxenv keys use " + strings.Join(names, ", ") +
			"` there")
	} else if len(wereShared) > 0 {
		user.Say("this project no longer uses the shared " + strings.Join(wereShared, ", "))
	}
	for _, name := range names {
		o.reportSeal(s.Policy, name, stored[name])
	}
	return kindErr
}

// explainFileStore says what the file store protects against, when the first key goes there.
func (o *storeOptions) explainFileStore(vault keys.Vault) {
	if vault.Prefer == "" {
		whose := "this project's"
		if o.shared {
			whose = "the shared"
		}
		user.Show(ui.Detail, "There is no Secret Service here, so that is where "+whose+" keys will stay.")
	}
	user.Show(ui.Detail, "The file is encrypted with age, which keeps keys out of searches of your files. "+
		"It does not stop")
	user.Show(ui.Detail, "a program that runs as you outside a box: the identity is beside the file, in "+vault.Dir)
}

// reportSeal says whether a key is sealed, if it is, was meant to be, or could be.
func (o *storeOptions) reportSeal(p policy.Policy, name string, key keys.Key) {
	isWellKnown := len(p.Profiles.Network.Key(name).Hosts) > 0
	command := "boxenv keys set " + name
	switch {
	case len(key.Hosts) > 0:
		hosts := strings.Join(key.Hosts, ", ")
		user.Say(name + " is sealed: boxes get a placeholder, and only " + hosts + " gets the value")
	case o.seal:
		user.Say(name + " is NOT sealed, because boxenv does not know its host; `" + command + " --host HOST` seals it")
	case isWellKnown && !o.noSeal:
		command += o.flag()
		if key.Command != "" {
			command += " --command …"
		}
		user.Hint("boxes can read " + name + "; `" + command + " --seal` lets them use it without seeing it")
	}
}
