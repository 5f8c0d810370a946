package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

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

// Limits bound a run. Zero is no limit.
type Limits struct {
	Memory    int64         `json:"memory"` // bytes
	Processes int64         `json:"processes"`
	Time      time.Duration `json:"nanoseconds"`
}

// The box's first process needs a little of each.
const (
	minMemory    = 16 << 20
	minProcesses = 32
)

// parseSize returns 0 for what is no size.
func parseSize(text string) int64 {
	parts := regexp.MustCompile(`^(\d{1,6}(?:\.\d+)?) ?([mgt])(?:i?b)?$`).FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return 0
	}
	size, _ := strconv.ParseFloat(parts[1], 64)
	return int64(size * float64(int64(1)<<(20+10*strings.Index("mgt", parts[2]))))
}

func (l *Limits) apply(f file) error {
	if text := f.Limits.Memory; text != nil {
		if l.Memory = parseSize(*text); l.Memory < minMemory {
			return errors.New(`limits.memory takes a size of 16M or more, such as "512M" or "4G"`)
		}
	}
	if count := f.Limits.Processes; count != nil {
		if l.Processes = *count; *count < minProcesses || *count > 1<<22 {
			return errors.New("limits.processes counts threads too, and takes a number from 32 to 4194304")
		}
	}
	if text := f.Limits.Time; text != nil {
		if l.Time, _ = time.ParseDuration(strings.ToLower(strings.ReplaceAll(*text, " ", ""))); l.Time <= 0 {
			return errors.New(`limits.time takes a duration, such as "90s" or "1h30m"`)
		}
	}
	return nil
}

// Describe returns a few words for each limit that is set.
func (l Limits) Describe() []string {
	var words []string
	if l.Memory > 0 {
		words = append(words, strconv.FormatInt(l.Memory>>20, 10)+" MiB")
	}
	if l.Processes > 0 {
		words = append(words, strconv.FormatInt(l.Processes, 10)+" processes")
	}
	if l.Time > 0 {
		words = append(words, l.Time.String())
	}
	return words
}
