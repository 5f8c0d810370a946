package policy

import (
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// This file writes settings out, as TOML and as the commands that hints suggest. A name that is no setting's is taken
// for that of a single string.

// Spell writes one value of a setting as TOML.
func Spell(setting, value string) string {
	known, _ := SettingNamed(setting)
	if known.kind == boolKind || known.kind == numberKind {
		return value
	}

	return Quote(value)
}

// SpellList writes the values of a setting as a TOML list.
func SpellList(setting string, values []string) string {
	var spelled []string
	for _, value := range values {
		spelled = append(spelled, Spell(setting, value))
	}

	return "[" + strings.Join(spelled, ", ") + "]"
}

// Line writes a setting with its values, as a config would have it.
func Line(setting string, values ...string) string {
	if isList(setting) {
		return setting + " = " + SpellList(setting, values)
	}

	return setting + " = " + Spell(setting, strings.Join(values, ""))
}

// Command returns the command that gives a setting a value, or adds one to its list, as a hint quotes it.
func Command(setting, value string) string {
	if isList(setting) {
		return configCommand("add", setting, value)
	}

	return configCommand("set", setting, value)
}

// Removal returns the command that takes a setting, or values of its list, out of a config, as a hint quotes it.
// With the zero Scope, the command names no config.
func Removal(scope Scope, setting string, values ...string) string {
	words := append([]string{"rm", setting}, values...)

	switch scope {
	case Committed:
		words = append(words, "--file")
	case Global:
		words = append(words, "--global")
	case Local:
		// This is the config that the command edits unless it is told otherwise.
	}

	return configCommand(words...)
}

func isList(setting string) bool {
	known, _ := SettingNamed(setting)

	return known.IsList()
}

func configCommand(words ...string) string {
	var quoted []string
	for _, word := range words {
		// A leading ~/ needs no quotes, since it means the same whether or not the shell expands it.
		if rest, inHome := strings.CutPrefix(word, "~/"); inHome && rest != "" {
			quoted = append(quoted, "~/"+shellescape.Quote(rest))
		} else {
			quoted = append(quoted, shellescape.Quote(word))
		}
	}

	return "`boxenv config " + strings.Join(quoted, " ") + "`"
}
