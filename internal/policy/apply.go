package policy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"boxenv/internal/base/text"
)

// assignment is what one config, flag or variable gives to one setting.
type assignment struct {
	// setting is the entry in the table.
	setting Setting
	// key is what the user has written: the setting's whole name, a flag or a variable.
	key string
	// name is what stands in the place of NAME, if anything does.
	name string
	// values has exactly one value for a setting that is no list, and none for a named table.
	values []string
	// config is what rules call the config. It is empty for a flag or a variable.
	config string
	// scope is that config. It is zero for a flag or a variable.
	scope Scope
}

// value returns the value of a setting that is no list.
func (a assignment) value() string { return a.values[0] }

// origin returns the Origin for the rules that the assignment makes.
func (a assignment) origin() string { return a.key + " in " + a.config }

// table returns the named table that the assignment is for or is in, such as programs.make.
func (a assignment) table() string { return a.setting.family() + a.name }

// layer is the text of one config.
type layer struct {
	scope   Scope
	content string
	// name is what rules call the config.
	name string
}

// apply lays a config over p. If anything in it is wrong, p stays as it is, and the error names every wrong setting,
// so that one edit can mend them all.
func (p *Policy) apply(config layer) error {
	assignments, err := parseConfig(config.content)
	if err != nil {
		return clipped(err)
	}

	next := p.clone()

	var problems []string
	var refusedTable string

	for _, a := range assignments {
		// The keys of a named table follow it. If the table is refused, that says enough.
		if refusedTable != "" && a.table() == refusedTable {
			continue
		}

		a.config = config.name
		a.scope = config.scope
		if err := next.assign(a); err != nil {
			problems = append(problems, err.Error())

			if a.setting.shape == namedTable {
				refusedTable = a.table()
			}
		}
	}

	if len(problems) > 0 {
		// A limit on a whole family, such as the programs, gives one error for each member beyond it.
		problems = slices.Compact(problems)

		return clipped(errors.New(strings.Join(problems, "\n")))
	}

	*p = next

	return nil
}

// assign applies one setting, within the limits on a project's config.
func (p *Policy) assign(a assignment) error {
	if a.scope == Committed && a.setting.refusedInProject != nil {
		return a.setting.refusedInProject
	}

	if !a.setting.counts(a.scope, a.values) {
		discarded := p.clone()
		return a.setting.apply(&discarded, a)
	}

	return a.setting.apply(p, a)
}

// counts reports whether the values that a config gives to the setting have any effect.
func (s Setting) counts(scope Scope, values []string) bool {
	if scope != Committed || s.projectMayOnly == "" {
		return true
	}

	return asWord(values[0]) == s.projectMayOnly
}

// clipped shortens an error that may quote a huge value.
func clipped(err error) error { return errors.New(text.Clip(err.Error())) }

// choose stores the assignment's value, which has to be one of the allowed words.
func choose[Word ~string](into *Word, a assignment, allowed ...Word) error {
	chosen := Word(asWord(a.value()))
	if slices.Contains(allowed, chosen) {
		*into = chosen
		return nil
	}

	var words []string
	for _, word := range allowed {
		words = append(words, string(word))
	}
	last := len(words) - 1

	return fmt.Errorf("%s cannot be %q; use %s or %s", a.key, a.value(), strings.Join(words[:last], ", "), words[last])
}

// either stores whether the assignment's value is the word on. Otherwise it has to be the word off.
func (a assignment) either(into *bool, off, on string) error {
	var chosen string
	if err := choose(&chosen, a, off, on); err != nil {
		return err
	}
	*into = chosen == on

	return nil
}

// setBool stores the value of a setting of boolKind.
func (a assignment) setBool(into *bool) error {
	value, err := strconv.ParseBool(a.value())
	if err != nil {
		return err
	}
	*into = value

	return nil
}

// addRules adds a rule for each of the assignment's values, all of which have to pass check.
func (a assignment) addRules(rules *[]Rule, check func(value string) error) error {
	var added []Rule
	for _, value := range a.values {
		if err := check(value); err != nil {
			return err
		}
		added = append(added, Rule{Value: value, Origin: a.origin(), Scope: a.scope})
	}
	*rules = slices.Concat(*rules, added)

	return nil
}
