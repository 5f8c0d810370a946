package policy

import (
	"slices"
	"strings"

	"boxenv/internal/base/plain"
	"boxenv/internal/project"
)

// Entry is what one config or variable says of one setting, for `boxenv config` to show.
type Entry struct {
	Setting string
	Values  []string
	// Scope is the config that has the entry. It is zero for a variable and for a default.
	Scope Scope
	// Origin names that config or variable, or is "default".
	Origin string
	// Withheld reports that the value may be a secret, and is left out.
	Withheld bool
}

// Entries returns what the config says, whether or not that is approved, and whether or not its values are right.
func (s Scope) Entries(proj project.Project) ([]Entry, error) {
	content, _, err := s.Read(proj)
	if err != nil {
		return nil, err
	}

	assignments, err := parseConfig(content)
	if err != nil {
		return nil, inFile(s.Path(proj), clipped(err))
	}

	var entries []Entry
	for _, a := range assignments {
		if a.setting.shape == namedTable {
			continue
		}

		entry := Entry{Setting: a.key, Values: a.values, Scope: s, Origin: s.Origin(proj)}
		if a.setting.mayBeSecret && !plain.Is(a.name, a.value()) {
			entry.Values = nil
			entry.Withheld = true
		}
		entries = append(entries, entry)
	}

	return entries, nil
}

// Variables returns the entries that the variables give.
func Variables() []Entry {
	flags := flagsInVariables()

	var entries []Entry
	for _, setting := range settings {
		values := setting.valuesIn(flags)
		if !setting.IsList() && len(values) > 0 {
			values = strings.Fields(values[0])
		}

		if len(values) > 0 {
			entries = append(entries, Entry{Setting: setting.Name, Values: values, Origin: setting.flag.variable()})
		}
	}

	return entries
}

// InEffect takes entries in the order in which they apply. It returns those that count, setting by setting, with the
// default for each setting that has none.
func InEffect(entries []Entry) []Entry {
	offline := isOffline(entries)

	var effective []Entry
	for _, setting := range settingsToList(entries) {
		counting := entriesThatCount(setting, entries)

		if len(counting) == 0 {
			byDefault := Entry{Setting: setting.Name, Values: setting.Default, Origin: "default"}
			if offline && setting.offlineDefault != nil {
				byDefault.Values = setting.offlineDefault
			}
			counting = []Entry{byDefault}
		}

		effective = append(effective, counting...)
	}

	return effective
}

// settingsToList returns the settings with fixed names, and then the others that the entries name.
func settingsToList(entries []Entry) []Setting {
	listed := Settings()

	for _, entry := range entries {
		isListed := slices.ContainsFunc(listed, func(setting Setting) bool { return setting.Name == entry.Setting })
		if isListed {
			continue
		}

		// An entry's name comes from the table, so it is found.
		setting, _ := SettingNamed(entry.Setting)
		listed = append(listed, setting)
	}

	return listed
}

// entriesThatCount returns the entries for a setting that no later one replaces.
func entriesThatCount(setting Setting, entries []Entry) []Entry {
	var counting []Entry
	for _, entry := range entries {
		if entry.Setting != setting.Name || !setting.counts(entry.Scope, entry.Values) {
			continue
		}

		if !setting.AddsUp() {
			counting = nil
		}
		counting = append(counting, entry)
	}

	return counting
}

// isOffline reports whether the entries leave a box with no network.
func isOffline(entries []Entry) bool {
	for _, entry := range slices.Backward(entries) {
		if entry.Setting == "net.mode" {
			return strings.EqualFold(entry.Values[0], string(NetNone))
		}
	}

	return false
}
