package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/plain"
	"boxenv/internal/base/ui"
	"boxenv/internal/policy"
	"boxenv/internal/policy/configedit"
)

// Set gives a setting a value, or a list these values alone.
func (f Files) Set(name string, typed []string) error {
	setting, values, err := f.parse(name, typed)
	if err != nil {
		return err
	}
	if !setting.IsList() && len(values) != 1 {
		return errors.New(setting.Name + " takes one value")
	}

	// A variable's value may be a secret, which is not repeated to the user.
	variable, isVariable := strings.CutPrefix(setting.Name, policy.SetVariable)
	maybeSecret := isVariable && !plain.Is(variable, values[0])
	shown := setting.Name
	if !maybeSecret {
		shown = policy.Line(setting.Name, values...)
	}

	err = f.edit(setting.Name, "set "+shown+" in ", func(t configedit.Text) (configedit.Text, error) {
		if setting.IsList() {
			return t.SetList(setting.Name, values), nil
		}
		return t.Set(setting.Name, values[0]), nil
	})
	if maybeSecret {
		f.Hint("a config file is no place for a secret; if this is one, use `boxenv keys set " + variable + "`")
	}
	return err
}

// Add puts values into a list.
func (f Files) Add(name string, typed []string) error {
	setting, values, err := f.parse(name, typed)
	if err != nil {
		return err
	}
	if !hasItems(setting) {
		return ui.WithHint(errors.New(setting.Name+" is no list"), "use `boxenv config set "+setting.Name+" VALUE`")
	}

	done := "added " + strings.Join(values, ", ") + " to " + setting.Name + " in "
	return f.edit(setting.Name, done, func(t configedit.Text) (configedit.Text, error) {
		return t.SetList(setting.Name, slices.Concat(f.items(t, setting), values)), nil
	})
}

// hasItems reports whether values can be added to a setting one by one. A command is a list of words, but has to be
// set as a whole.
func hasItems(setting policy.Setting) bool { return setting.IsList() && !setting.IsCommand() }

// items returns the items from which an edit of a list in the text t starts. If the text does not have the list yet,
// and it will replace that of an earlier file, these are the items in effect until now.
func (f Files) items(t configedit.Text, setting policy.Setting) []string {
	own, found := t.Items(setting.Name)
	if found || setting.AddsUp() {
		return own
	}

	earlier, _ := f.entriesUpTo(f.target() - 1) // The edit reports a file that cannot be read.
	for _, entry := range policy.InEffect(earlier) {
		if entry.Setting == setting.Name {
			return entry.Values
		}
	}
	return nil
}

// Remove takes values out of a list or, if none are given, a whole setting out of the file.
func (f Files) Remove(name string, typed []string) error {
	if len(typed) == 0 {
		return f.removeSetting(name)
	}

	setting, values, err := f.parse(name, typed)
	if err != nil {
		return err
	}
	if !hasItems(setting) {
		return ui.WithHint(errors.New(setting.Name+" is no list"), "leave the value out")
	}

	done := "removed " + strings.Join(values, ", ") + " from " + setting.Name + " in "
	return f.edit(setting.Name, done, func(t configedit.Text) (configedit.Text, error) {
		return f.withoutValues(t, setting, typed, values)
	})
}

// removeSetting also takes a name that is no setting, so that the user can remove a misspelt one.
func (f Files) removeSetting(name string) error {
	setting, unknownErr := settingNamed(name)
	if setting.Name != "" {
		name = setting.Name
	}

	return f.edit(name, "removed "+name+" from ", func(t configedit.Text) (configedit.Text, error) {
		if _, found := t.Items(name); found {
			return t.Unset(name), nil
		}
		if unknownErr != nil {
			return t, unknownErr
		}
		return t, f.notThere(name)
	})
}

// withoutValues takes items out of a list in the text t. typed has each of values as the user typed it.
func (f Files) withoutValues(
	t configedit.Text, setting policy.Setting, typed, values []string,
) (configedit.Text, error) {
	items := f.items(t, setting)
	for i, value := range values {
		at := slices.IndexFunc(items, func(item string) bool { return f.isMeant(setting, item, typed[i], value) })
		if at < 0 {
			return t, f.notThere(setting.Name, value)
		}

		// A list that adds up can go with its last item. Any other says something even when it is empty.
		if setting.AddsUp() && !setting.IsOfProgram() {
			t = t.Remove(setting.Name, items[at])
			continue
		}
		items = slices.Delete(slices.Clone(items), at, at+1)
		t = t.SetList(setting.Name, items)
	}
	return t, nil
}

// isMeant reports whether an item of a list is the one that the user has typed, and that parses as value.
// The file may spell it in another way.
func (f Files) isMeant(setting policy.Setting, item, typed, value string) bool {
	if item == typed || item == policy.Literal(value) {
		return true
	}
	// An item that does not parse can still be removed by its spelling.
	parsed, _ := setting.Parse(item)
	if parsed == value {
		return true
	}
	return filepath.Clean(f.Project.Dirs.FromHome(item)) == filepath.Clean(value)
}

// notThere is the error for a setting, or one value of it, that the target file does not have. Its hint points to
// the file that has it, if there is one.
func (f Files) notThere(name string, value ...string) error {
	subject := name
	if len(value) > 0 {
		subject = value[0] + " of " + name
	}
	err := fmt.Errorf("%s is not in %s", subject, f.target().Origin(f.Project))

	all, _ := f.entriesUpTo(policy.Local) // A file that cannot be read only makes the hint less exact.
	for _, entry := range all {
		hasValue := len(value) == 0 || slices.Contains(entry.Values, value[0])
		if entry.Setting == name && hasValue {
			return ui.WithHint(err, "it is in "+entry.Origin+", so run "+policy.Removal(entry.Scope, name, value...))
		}
	}
	return ui.WithHint(err, "`boxenv config list` shows what is set")
}
