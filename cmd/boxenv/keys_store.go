package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/policy"
	"boxenv/internal/session"
	"boxenv/keys"
)

func setKey(ctx context.Context, s *session.Session, name string, options sealOptions) error {
	err := s.Open(ctx)
	if err := cmp.Or(err, options.check(s, name)); err != nil {
		return err
	}
	var value string
	if term.IsTerminal(0) {
		value, err = hiddenInput("Value for " + name + " (hidden):")
	} else if value, err = text.Read(os.Stdin); err != nil {
		err = fmt.Errorf("cannot read the value of %s: %w", name, err)
	}
	if err != nil {
		return err
	}
	return storeKeys(s, map[string]string{name: strings.TrimSuffix(value, "\n")}, options)
}

func storeKeys(s *session.Session, values map[string]string, options sealOptions) error {
	vault := s.Vault()
	before, err := vault.Store()
	if err != nil {
		return err
	}
	stored, err := vault.SetSealed(values, func(name string, old keys.Key) []string { return options.hostsFor(s.Policy, name, old) })
	if err != nil {
		return err
	}
	kind, err := vault.Store()
	user.Say("stored " + strings.Join(slices.Sorted(maps.Keys(values)), ", ") + " in the " + session.StoreName(kind))
	if before == "" && kind == keys.File {
		if vault.Prefer == "" {
			user.Show(ui.Detail, "There is no Secret Service here, so that is where this project's keys will stay.")
		}
		user.Show(ui.Detail, "The file is encrypted with age, which keeps keys out of searches of your files. It does not stop")
		user.Show(ui.Detail, "a program that runs as you outside a box: the identity is beside the file, in "+vault.Dir)
	}
	reportSeals(s, stored, options)
	return err
}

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
func (o sealOptions) check(s *session.Session, name string) error {
	if _, err := policy.SealHosts(o.hosts); err != nil || o.hosts != nil && len(o.hosts) == 0 {
		return errors.New("--host takes a full name, such as api.example.com, *.example.com or api.example.com:8443") // It may be the value.
	}
	if o.seal && len(o.hosts) == 0 && s.Policy.Profiles.Network.Key(name).Hosts == nil {
		return ui.WithHint(errors.New("boxenv does not know where "+name+" is sent"), "name its host with --host api.example.com")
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

func reportSeals(s *session.Session, stored map[string]keys.Key, options sealOptions) {
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		switch hosts, known := stored[name].Hosts, s.Policy.Profiles.Network.Key(name).Hosts; {
		case len(hosts) > 0:
			user.Say(name + " is sealed: boxes get a placeholder, and only " + strings.Join(hosts, ", ") + " gets the value")
		case options.seal:
			user.Say(name + " is NOT sealed, because boxenv does not know its host; `boxenv keys set " + name + " --host HOST` seals it")
		case len(known) > 0 && !options.plain:
			user.Hint("boxes can read " + name + "; `boxenv keys set " + name + " --seal` lets them use it without seeing it")
		}
	}
}
