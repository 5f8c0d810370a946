package policy

import (
	"fmt"
	"slices"
	"strings"

	"boxenv/internal/network/netrule"
)

// OnDirty is what a run does when the gate is closed.
type OnDirty string

// The values of gate.on_dirty.
const (
	Ask      OnDirty = "ask"
	ReadOnly OnDirty = "read-only"
	Write    OnDirty = "write"
	Draft    OnDirty = "draft"
	Refuse   OnDirty = "refuse"
)

// Net is a network mode.
type Net = netrule.Mode

// The values of net.mode that need no proxy.
const (
	NetOpen = netrule.Open
	NetNone = netrule.None
)

// choose sets into to value, in any case, unless value is absent.
func choose[T ~string](into *T, key string, value *string, allowed ...T) error {
	if value == nil {
		return nil
	}
	chosen := T(strings.ToLower(strings.TrimSpace(*value)))
	if slices.Contains(allowed, chosen) {
		*into = chosen
		return nil
	}
	var names []string
	for _, name := range allowed {
		names = append(names, string(name))
	}
	last := len(names) - 1
	return fmt.Errorf("%s cannot be %q; use %s or %s", key, *value, strings.Join(names[:last], ", "), names[last])
}

// chooseEither is choose for a setting with two values; into says whether it is the second.
func chooseEither(into *bool, key string, value *string, first, second string) error {
	chosen := ""
	err := choose(&chosen, key, value, first, second)
	if chosen != "" {
		*into = chosen == second
	}
	return err
}

func (p *Policy) setOnDirty(key string, value *string) error {
	return choose(&p.OnDirty, key, value, Ask, ReadOnly, Write, Draft, Refuse)
}

func (p *Policy) setNet(key string, value *string) error {
	return choose(&p.Net, key, value, NetOpen, netrule.Public, netrule.Allowlist, NetNone)
}

// ParseNet reads the value of --net.
func ParseNet(value string) (Net, error) {
	var p Policy
	err := p.setNet("--net", &value)
	return p.Net, err
}
