package policy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Setting describes one key of a config file. The table in settings.go has them all.
type Setting struct {
	// Name is the whole dotted key. In the table, a part that reads NAME stands for any name that the user chooses.
	Name string
	// Default has the values that count if no config sets any.
	Default []string
	// offlineDefault, if there is one, takes the place of Default for a box that has no network.
	offlineDefault []string

	kind  kind
	shape shape
	// mayBeSecret keeps the value out of listings, unless it is plainly no secret.
	mayBeSecret bool

	// apply checks the values that a config gives to the setting, and puts them into a policy. It must not append to
	// one of the policy's lists in place, since copies of the policy share them.
	apply func(p *Policy, a assignment) error
	// flag, if there is one, is how a flag and a variable set it for one run.
	flag *flag

	// projectMayOnly, if it is set, is the one value that counts in a project's config. Another is checked and ignored.
	projectMayOnly string
	// refusedInProject, if it is set, is the error for a project's config that has the setting.
	refusedInProject error

	// grants says in words what a project's config changes by this setting, for the user who has to approve it.
	// Each line goes on from "this project's boxes will".
	grants func(c change) []string
	// rank orders those lines among the other settings' lines, lowest first.
	rank int
}

// kind is the type of a setting's values.
type kind int

const (
	// textKind is a string.
	textKind kind = iota
	// wordKind is a string in which case and surrounding spaces mean nothing.
	wordKind
	// pathKind is a string that is a pattern for paths.
	pathKind
	boolKind
	numberKind
)

// shape says how many values a setting takes, and what a later config does to those of an earlier one.
type shape int

const (
	// single is one value, which a later config replaces.
	single shape = iota
	// addingList is a list to which each config adds, so that a project cannot drop what the user hides or denies.
	addingList
	// replacingList is a list that a later config replaces.
	replacingList
	// commandLine is a list of words that go together in their order. A later config replaces it.
	commandLine
	// namedTable is a table such as [programs.make], which has no value but means something even when it is empty.
	namedTable
)

// anyName is the part of a name in the table that stands for a name of the user's.
const anyName = "NAME"

// SetVariable is in front of a variable's name, in the setting that gives it a value.
const SetVariable = "env.set."

const programsPrefix = "programs."

// IsList reports whether a config writes the setting as a list.
func (s Setting) IsList() bool {
	return s.shape != single && s.shape != namedTable
}

// AddsUp reports a list to which each config adds. Any other setting is replaced by a later config's.
func (s Setting) AddsUp() bool { return s.shape == addingList }

// IsCommand reports a list whose words go together, so that they cannot be added or removed one by one.
func (s Setting) IsCommand() bool { return s.shape == commandLine }

// IsPath reports a setting whose values are patterns for paths.
func (s Setting) IsPath() bool { return s.kind == pathKind }

// IsOfProgram reports a setting under [programs.NAME], a table that means something even when it is empty.
func (s Setting) IsOfProgram() bool { return strings.HasPrefix(s.Name, programsPrefix) }

// family returns what comes before NAME in the table's name for a setting, or "" if its name is fixed.
func (s Setting) family() string {
	family, _, found := strings.Cut(s.Name, anyName)
	if !found {
		return ""
	}

	return family
}

// withName returns the setting with a name of the user's in the place of NAME.
func (s Setting) withName(name string) Setting {
	s.Name = strings.Replace(s.Name, anyName, name, 1)

	return s
}

// keyMatch says how a key compares with the name of a setting.
type keyMatch struct {
	// whole is set if the key starts with the setting's whole name.
	whole bool
	// rest counts the parts of the key beyond those that match.
	rest int
	// name is the part of the key that stands in the place of NAME, if it gets that far.
	name string
}

// match compares a key with the table's name for a setting. Only a name of the user's has a case.
func (s Setting) match(key []string) keyMatch {
	match := keyMatch{rest: len(key)}

	for part := range strings.SplitSeq(s.Name, ".") {
		if match.rest == 0 {
			return match
		}

		given := key[len(key)-match.rest]
		if part == anyName {
			match.name = given
		} else if part != strings.ToLower(given) {
			return match
		}
		match.rest--
	}
	match.whole = true

	return match
}

// Settings returns those whose names are fixed, which leaves out env.set, programs and machines.
func Settings() []Setting {
	var fixed []Setting
	for _, setting := range settings {
		if setting.family() == "" {
			fixed = append(fixed, setting)
		}
	}

	return fixed
}

// SettingNamed returns the setting that the user means by a name on the command line.
func SettingNamed(typed string) (Setting, error) {
	typed = strings.TrimSpace(typed)

	if setting, found := settingInFamily(typed); found {
		return setting, nil
	}

	// What follows an equals sign may be a secret, so it stays out of the error.
	name, _, _ := strings.Cut(typed, "=")
	name = strings.ReplaceAll(strings.ToLower(name), "-", "_")

	for _, setting := range settings {
		if setting.Name == name {
			return setting, nil
		}
	}

	if similar := similarNames(name); len(similar) > 0 {
		return Setting{}, fmt.Errorf("there is no setting called %s; there are %s", name, strings.Join(similar, ", "))
	}

	return Setting{}, errors.New("there is no setting called " + name)
}

// settingInFamily returns the setting for a name such as env.set.PORT or programs.python3.12.net.
func settingInFamily(typed string) (Setting, bool) {
	if strings.EqualFold(typed, SetVariable) {
		return Setting{}, false
	}

	key := KeyParts(typed)
	for _, setting := range settings {
		if setting.family() == "" || setting.shape == namedTable {
			continue
		}
		if match := setting.match(key); match.whole && match.rest == 0 {
			return setting.withName(match.name), true
		}
	}

	return Setting{}, false
}

// similarNames returns the names of the settings that have a part in common with name.
func similarNames(name string) []string {
	var candidates []string
	for _, setting := range Settings() {
		candidates = append(candidates, setting.Name)
	}
	// One example stands for each family.
	candidates = append(candidates, "env.set.NAME", "programs.NAME.net", "machines.NAME.connect")

	typedParts := KeyParts(name)
	wasTyped := func(part string) bool { return slices.Contains(typedParts, part) }

	var similar []string
	for _, candidate := range candidates {
		if slices.ContainsFunc(KeyParts(candidate), wasTyped) {
			similar = append(similar, candidate)
		}
	}

	return similar
}

// KeyParts takes a setting's name apart, into the parts of its key in a config. There are at most three, since the name
// of a variable or of a program may have dots of its own.
func KeyParts(setting string) []string {
	if rest, isOfProgram := strings.CutPrefix(setting, programsPrefix); isOfProgram {
		if lastDot := strings.LastIndexByte(rest, '.'); lastDot > 0 {
			return []string{"programs", rest[:lastDot], rest[lastDot+1:]}
		}
	}

	return strings.SplitN(setting, ".", 3)
}

// Parse returns a value that the user has typed on the command line, as a config would have it.
// It checks only the value's type.
func (s Setting) Parse(typed string) (string, error) {
	word := asWord(typed)

	switch s.kind {
	case wordKind:
		return word, nil
	case boolKind:
		if word != "true" && word != "false" {
			return "", errors.New(s.Name + " takes true or false")
		}
		return word, nil
	case numberKind:
		number, err := strconv.ParseInt(word, 10, 64)
		if err != nil {
			return "", errors.New(s.Name + " takes a whole number")
		}
		return strconv.FormatInt(number, 10), nil
	case textKind, pathKind:
	}

	if s.IsList() && isTOMLList(typed) {
		return "", errors.New(s.Name + " takes each value as an argument of its own, without brackets")
	}

	return typed, nil
}

// isTOMLList tells a list of strings from a pattern such as [a-z]*, which also starts with a bracket.
func isTOMLList(typed string) bool {
	return typed == "[]" || strings.HasPrefix(typed, `["`) || strings.HasPrefix(typed, `['`)
}

// asWord returns a value of wordKind in its usual form.
func asWord(value string) string { return strings.ToLower(strings.TrimSpace(value)) }
