package policy

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/base/plain"
)

// This file treats the settings by name. What there is to know of each comes from the type file.

// SetVariable is in front of a variable's name, in the setting that gives it a value.
const SetVariable = "env.set."

// Setting is one key of a config file.
type Setting struct {
	Name      string
	IsList    bool
	IsCommand bool // a list whose words go together, in their order
	Default   []string

	kind  reflect.Kind // of a value
	field []int
}

// Settings returns them all, apart from those of SetVariable, programs and machines.
var Settings = sync.OnceValue(func() []Setting { return settingsOf(reflect.TypeFor[file](), "", nil) })

func settingsOf(table reflect.Type, prefix string, path []int) (all []Setting) {
	for _, field := range reflect.VisibleFields(table) {
		s := Setting{Name: prefix + field.Tag.Get("toml"), field: slices.Concat(path, field.Index)}
		s.Default = slices.Collect(strings.FieldsSeq(field.Tag.Get("default")))
		of := field.Type
		for ; of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice; of = of.Elem() {
			s.IsList = s.IsList || of.Kind() == reflect.Slice
		}
		if s.kind = of.Kind(); s.kind == reflect.Struct {
			all = append(all, settingsOf(of, s.Name+".", s.field)...)
		} else if s.kind != reflect.Map {
			all = append(all, s)
		}
	}
	return all
}

// SettingNamed returns the setting that the user means.
func SettingNamed(name string) (Setting, error) {
	name = strings.TrimSpace(name)
	if size := len(SetVariable); len(name) > size && strings.EqualFold(name[:size], SetVariable) {
		return Setting{Name: SetVariable + name[size:], kind: reflect.String}, nil
	}
	if s, ok := programSetting(name); ok {
		return s, nil
	} else if s, ok := machineSetting(name); ok {
		return s, nil
	}
	name, _, _ = strings.Cut(strings.ReplaceAll(strings.ToLower(name), "-", "_"), "=") // What follows may be a secret.
	var similar []string
	for _, s := range append(slices.Clip(Settings()), Setting{Name: SetVariable + "NAME"}, Setting{Name: programsTable + "NAME.net"},
		Setting{Name: machinesTable + "NAME.connect"}) {
		if s.Name == name {
			return s, nil
		} else if slices.ContainsFunc(parts(name), func(part string) bool { return slices.Contains(parts(s.Name), part) }) {
			similar = append(similar, s.Name)
		}
	}
	if len(similar) > 0 {
		return Setting{}, fmt.Errorf("there is no setting called %s; there are %s", name, strings.Join(similar, ", "))
	}
	return Setting{}, errors.New("there is no setting called " + name)
}

// AddsUp reports a list to which each file adds. Any other setting is replaced by a later file's.
func (s Setting) AddsUp() bool { return s.IsList && s.Default == nil && !s.IsCommand }

// Parse returns a value that the user has typed, as a file would hold it.
func (s Setting) Parse(value string) (string, error) {
	switch word := strings.ToLower(strings.TrimSpace(value)); {
	case s.kind == reflect.Bool && word != "true" && word != "false":
		return "", errors.New(s.Name + " takes true or false")
	case s.kind == reflect.Bool, s.kind == reflect.String && !s.IsList && s.Default != nil, s.Name == "share", s.Name == "net.allow", s.Name == "net.deny":
		return word, nil
	case s.kind != reflect.String:
		number, err := strconv.ParseInt(word, 10, 64)
		if err != nil {
			return "", errors.New(s.Name + " takes a whole number")
		}
		return fmt.Sprint(number), nil
	case s.IsList && (strings.HasPrefix(value, `["`) || strings.HasPrefix(value, `['`) || value == "[]"):
		return "", errors.New(s.Name + " takes each value as an argument of its own, without brackets")
	}
	return value, nil
}

// spell writes a value as TOML.
func spell(setting, value string) string {
	if s, err := SettingNamed(setting); err == nil && s.kind != reflect.String {
		return value
	}
	return quote(value)
}

func spellList(setting string, values []string) string {
	spelled := make([]string, len(values))
	for i, value := range values {
		spelled[i] = spell(setting, value)
	}
	return "[" + strings.Join(spelled, ", ") + "]"
}

// Line is a setting with its values, as a file would have it.
func Line(setting string, values ...string) string {
	if s, _ := SettingNamed(setting); s.IsList {
		return setting + " = " + spellList(setting, values)
	}
	return setting + " = " + spell(setting, strings.Join(values, ""))
}

// Command is the command that gives a setting a value, or adds one to its list, as a hint quotes it.
func Command(setting, value string) string {
	if s, _ := SettingNamed(setting); s.IsList {
		return command("add", setting, value)
	}
	return command("set", setting, value)
}

// Removal is the command that takes a setting, or values of its list, out of the file that a rule's origin names.
func Removal(origin, setting string, values ...string) string {
	words := append([]string{"rm", setting}, values...)
	if strings.HasSuffix(origin, FileName) {
		words = append(words, "--file")
	} else if strings.HasSuffix(origin, "/config.toml") {
		words = append(words, "--global")
	}
	return command(words...)
}

func command(words ...string) string {
	for i, word := range words {
		if rest, ok := strings.CutPrefix(word, "~/"); ok && rest != "" { // It means the same whether or not the shell expands it.
			words[i] = "~/" + shellescape.Quote(rest)
		} else {
			words[i] = shellescape.Quote(word)
		}
	}
	return "`boxenv config " + strings.Join(words, " ") + "`"
}

// Entry is what one place says of one setting.
type Entry struct {
	Setting  string
	Values   []string
	Origin   string
	Withheld bool // its value may be a secret, and is left out
}

func (f file) entries(origin string) (all []Entry) {
	for _, s := range Settings() {
		field := reflect.ValueOf(f).FieldByIndex(s.field)
		if field.IsNil() {
			continue
		}
		e := Entry{Setting: s.Name, Origin: origin}
		if field = reflect.Indirect(field); !s.IsList {
			e.Values = []string{fmt.Sprint(field)}
		}
		for i := 0; s.IsList && i < field.Len(); i++ {
			e.Values = append(e.Values, fmt.Sprint(field.Index(i)))
		}
		all = append(all, e)
	}
	for _, name := range slices.Sorted(maps.Keys(f.Env.Set)) {
		e := Entry{Setting: SetVariable + name, Origin: origin, Withheld: !plain.Is(name, f.Env.Set[name])}
		if !e.Withheld {
			e.Values = []string{f.Env.Set[name]}
		}
		all = append(all, e)
	}
	return slices.Concat(all, f.programEntries(origin), f.machineEntries(origin))
}

// InEffect returns the entries that count, given all of them in the order in which they apply, with the defaults for the rest.
func InEffect(entries []Entry) (effective []Entry) {
	settings := slices.Clone(Settings())
	for _, e := range entries {
		if !slices.ContainsFunc(settings, func(s Setting) bool { return s.Name == e.Setting }) {
			s, _ := SettingNamed(e.Setting)
			settings = append(settings, s)
		}
	}
	for _, s := range settings {
		own := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Setting != s.Name })
		if s.Name == "wall" { // A project cannot lower it.
			own = slices.DeleteFunc(own, func(e Entry) bool {
				return e.Origin == FileName && !strings.EqualFold(strings.TrimSpace(e.Values[0]), GVisor)
			})
		}
		if offline, ok := map[string]string{"git.fetch": "false", "git.push": string(PushNo)}[s.Name]; ok &&
			slices.ContainsFunc(effective, func(e Entry) bool { return e.Setting == "net.mode" && strings.EqualFold(e.Values[0], string(NetNone)) }) {
			s.Default = []string{offline}
		}
		if len(own) == 0 {
			own = []Entry{{Setting: s.Name, Values: s.Default, Origin: "default"}}
		} else if !s.AddsUp() {
			own = own[len(own)-1:]
		}
		effective = append(effective, own...)
	}
	return effective
}
