package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"boxenv/internal/base/text"
	"boxenv/internal/policy"
	"boxenv/keys"
)

// readKeySettings fails if the user's own config cannot be read, since that may ask for sealing.
func (h *here) readKeySettings() (err error) {
	if h.Policy, err = policy.Load(h.Project, policy.Flags{}); err != nil {
		seal := h.Policy.SealKeys
		h.Policy, err = policy.Own(h.Project)
		h.Policy.SealKeys = h.Policy.SealKeys || seal
	}
	return err
}

func setKey(h here, name string, options sealOptions) error {
	err := h.readKeySettings()
	if err := cmp.Or(err, options.check(h, name)); err != nil {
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
	return storeKeys(h, map[string]string{name: strings.TrimSuffix(value, "\n")}, options)
}

func importKeys(h here, path string, options sealOptions) error {
	if err := h.readKeySettings(); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	values, empty, err := keys.ParseDotenv(file)
	if err != nil {
		return fmt.Errorf("nothing was imported from %s: %w", path, err)
	}
	if len(empty) > 0 {
		say("skipped, for having no value: " + strings.Join(empty, ", "))
	}
	if len(values) == 0 {
		say(path + " holds no key with a value, so nothing was imported")
		return nil
	}
	if err := storeKeys(h, values, options); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		hint(path + " still holds the values; delete it once nothing else reads it")
	}
	return nil
}

func storeKeys(h here, values map[string]string, options sealOptions) error {
	vault := vaultOf(h.Project)
	before, err := vault.Store()
	if err != nil {
		return err
	}
	stored, err := vault.SetSealed(values, func(name string, old keys.Key) []string { return options.hostsFor(h.Policy, name, old) })
	if err != nil {
		return err
	}
	kind, err := vault.Store()
	say("stored " + strings.Join(slices.Sorted(maps.Keys(values)), ", ") + " in the " + storeName(kind))
	if before == "" && kind == keys.File {
		if vault.Prefer == "" {
			detail("There is no Secret Service here, so that is where this project's keys will stay.")
		}
		detail("The file is encrypted with age, which keeps keys out of searches of your files. It does not stop")
		detail("a program that runs as you outside a box: the identity is beside the file, in " + vault.Dir)
	}
	h.reportSeals(stored, options)
	return err
}
