package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/plain"
	"boxenv/internal/base/ui"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/wall/limit"
)

// Config is the config files as `boxenv config` sees them. With no scope it reads all, and edits policy.Local.
type Config struct {
	Setup

	scope policy.Scope
}

// Config finds the project. Only reading, and the user's own config, do without one.
func (s Setup) Config(ctx context.Context, scope policy.Scope, toEdit bool) (Config, error) {
	err := s.Find(ctx, project.Find)
	if errors.Is(err, project.ErrNone) && (scope == policy.Global || scope == 0 && !toEdit) {
		err = nil
	} else if errors.Is(err, project.ErrNone) {
		err = ui.WithHint(err, "change to a project, or add --global for your settings in all of them")
	}
	return Config{s, scope}, err
}

// Entries returns the settings in effect, or with a scope, those of that file.
func (c Config) Entries() ([]policy.Entry, error) {
	if c.scope != 0 {
		return c.scope.Entries(c.Project)
	}
	all, err := c.entriesUpTo(policy.Local)
	if config, _ := policy.ReadProjectConfig(c.Project); c.Project.Root != "" && config.Exists && !config.Approved() {
		c.Warn(policy.ErrNotApproved)
	}
	return policy.InEffect(append(all, policy.Variables()...)), err
}

func (c Config) entriesUpTo(last policy.Scope) (all []policy.Entry, failures error) {
	for scope := policy.Global; scope <= last && (scope == policy.Global || c.Project.Root != ""); scope++ {
		entries, err := scope.Entries(c.Project)
		all, failures = append(all, entries...), errors.Join(failures, err)
	}
	return all, failures
}

func (c Config) target() policy.Scope { return cmp.Or(c.scope, policy.Local) }

// read returns a setting and its values as a file would hold them.
func (c Config) read(name string, typed []string) (setting policy.Setting, values []string, err error) {
	if setting, err = policy.SettingNamed(name); err != nil {
		return setting, nil, ui.WithHint(err, "`boxenv config list` shows them all")
	}
	for _, value := range typed {
		if value, err = setting.Parse(value); err != nil {
			return setting, nil, err
		}
		if table, _, _ := strings.Cut(setting.Name, "."); setting.IsList &&
			(slices.Contains([]string{"files", "guard", "checkpoint"}, table) || strings.HasSuffix(setting.Name, ".hide")) {
			value = c.asRule(value)
		}
		values = append(values, value)
	}
	return setting, values, nil
}

// asRule spells a path from ~ or the project's root, where the user has typed it in full or from the working directory.
func (c Config) asRule(path string) string {
	root := c.Project.Root
	if c.scope == policy.Global {
		root = ""
	}
	if path == "" || strings.ContainsAny(path[:1], "~$") || !filepath.IsAbs(path) && (root == "" || root == c.Host.Dir) {
		return path
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Host.Dir, path)
	}
	if rest, ok := strings.CutPrefix(path, root+"/"); ok && root != "" && rest != "" && !strings.ContainsAny(rest[:1], "~$") {
		return rest
	}
	return c.Project.Dirs.FromHome(path)
}

// Set gives a setting a value, or a list these values alone.
func (c Config) Set(name string, typed []string) error {
	setting, values, err := c.read(name, typed)
	if err != nil {
		return err
	}
	if !setting.IsList && len(values) != 1 {
		return errors.New(setting.Name + " takes one value")
	}
	said := "set " + policy.Line(setting.Name, values...)
	if variable, ok := strings.CutPrefix(setting.Name, policy.SetVariable); ok && !plain.Is(variable, values[0]) {
		said = "set " + setting.Name
		defer c.Hint("a config file is no place for a secret; if this is one, use `boxenv keys set " + variable + "`")
	}
	return c.edit(setting.Name, said+" in ", func(t policy.Text) (policy.Text, error) {
		if setting.IsList {
			return t.SetList(setting.Name, values), nil
		}
		return t.Set(setting.Name, values[0]), nil
	})
}

// Add puts values into a list.
func (c Config) Add(name string, typed []string) error {
	setting, values, err := c.read(name, typed)
	if err != nil {
		return err
	}
	if !setting.IsList || setting.IsCommand {
		return ui.WithHint(errors.New(setting.Name+" is no list"), "use `boxenv config set "+setting.Name+" VALUE`")
	}
	return c.edit(setting.Name, "added "+strings.Join(values, ", ")+" to "+setting.Name+" in ", func(t policy.Text) (policy.Text, error) {
		return t.SetList(setting.Name, slices.Concat(c.items(t, setting), values)), nil
	})
}

// items returns what a list holds in a text. One that replaces an earlier file's starts from that.
func (c Config) items(t policy.Text, setting policy.Setting) []string {
	own, found := t.Items(setting.Name)
	if found || setting.AddsUp() {
		return own
	}
	earlier, _ := c.entriesUpTo(c.target() - 1) // The edit says what is wrong with them.
	effective := policy.InEffect(earlier)
	return effective[slices.IndexFunc(effective, func(e policy.Entry) bool { return e.Setting == setting.Name })].Values
}

// Remove takes values out of a list, or with none, a setting out of the file. That may be one which does not exist.
func (c Config) Remove(name string, typed []string) error {
	setting, values, unknown := c.read(name, typed)
	if len(typed) == 0 {
		name = cmp.Or(setting.Name, name)
		return c.edit(name, "removed "+name+" from ", func(t policy.Text) (policy.Text, error) {
			if _, found := t.Items(name); !found {
				if unknown != nil {
					return t, unknown
				}
				return t, c.notThere(name)
			}
			return t.Unset(name), nil
		})
	}
	if unknown != nil {
		return unknown
	} else if !setting.IsList || setting.IsCommand {
		return ui.WithHint(errors.New(setting.Name+" is no list"), "leave the value out")
	}
	return c.edit(setting.Name, "removed "+strings.Join(values, ", ")+" from "+setting.Name+" in ", func(t policy.Text) (policy.Text, error) {
		items := c.items(t, setting)
		for i, value := range values {
			at := slices.IndexFunc(items, func(item string) bool { return c.means(setting, item, typed[i], value) })
			if at < 0 {
				return t, c.notThere(setting.Name, value)
			}
			if setting.AddsUp() && !setting.IsOfProgram() {
				t = t.Remove(setting.Name, items[at])
			} else {
				items = slices.Delete(slices.Clone(items), at, at+1)
				t = t.SetList(setting.Name, items)
			}
		}
		return t, nil
	})
}

// means reports whether an item of a list is the one that the user has typed, and that reads as value.
func (c Config) means(setting policy.Setting, item, typed, value string) bool {
	parsed, _ := setting.Parse(item)
	return item == typed || parsed == value || item == policy.Literal(value) || filepath.Clean(c.Project.Dirs.FromHome(item)) == filepath.Clean(value)
}

// notThere points to the file that has it, if there is one.
func (c Config) notThere(name string, value ...string) error {
	err := fmt.Errorf("%s is not in %s", strings.Join(slices.Concat(value, []string{name}), " of "), c.target().Origin(c.Project))
	all, _ := c.entriesUpTo(policy.Local)
	for _, e := range all {
		if e.Setting == name && (len(value) == 0 || slices.Contains(e.Values, value[0])) {
			return ui.WithHint(err, "it is in "+e.Origin+", so run "+policy.Removal(e.Origin, name, value...))
		}
	}
	return ui.WithHint(err, "`boxenv config list` shows what is set")
}

func (c Config) edit(setting, said string, change func(policy.Text) (policy.Text, error)) error {
	edit := policy.Edit{Project: c.Project, Scope: c.target(), Change: change, Check: c.wouldRun}
	if edit.Scope == policy.Global {
		edit.Others = []project.Project{{Dirs: c.Project.Dirs}}
		for _, tree := range c.Project.Dirs.Trees() {
			if p, err := project.At(c.Project.Dirs, tree.Root); err == nil && tree.Enrolled && !tree.Gone {
				edit.Others = slices.Insert(edit.Others, 0, p)
			}
		}
	}
	result, err := edit.Apply()
	if err != nil {
		return err
	} else if !result.Changed {
		c.Say("it is so already; nothing to change")
		return nil
	}
	c.Say(said + edit.Scope.Origin(c.Project))
	c.sayEffect(setting, result)
	if setting == "agents" && c.Project.Record.Enrolled() {
		_, err = c.RefreshWrappers()
	} else if setting == "agents" {
		_, err = c.WriteShims()
	}
	return err
}

func (c Config) sayEffect(name string, result policy.Edited) {
	if result.Unapproved {
		c.Warn(policy.ErrNotApproved)
	} else if c.scope == policy.Committed && c.Project.Git.Dir != "" {
		c.Hint("commit and push " + policy.FileName + " before a run may write")
	}
	if result.Blocked != nil {
		c.Warn(fmt.Errorf("runs are still refused: %w", result.Blocked))
	}
	earlier, _ := c.entriesUpTo(c.target())
	all, _ := c.entriesUpTo(policy.Local)
	for _, e := range append(all, policy.Variables()...)[len(earlier):] {
		if setting, _ := policy.SettingNamed(name); e.Setting == name && !setting.AddsUp() {
			c.Say("here that has no effect, because " + name + " is also set by " + e.Origin)
		}
	}
}

// wouldRun returns why a run with these rules would be refused, whatever the state of its files.
func (c Config) wouldRun(p project.Project, rules policy.Policy) error {
	setting := plan.Inputs{Host: c.Host, Project: p, Policy: rules}
	setting.Host.Dir = p.Root
	if _, err := plan.Build(setting, plan.Run{Command: []string{"true"}, Writable: true}); err != nil {
		return err
	}
	group, err := limit.New(rules.Limits)
	if err != nil {
		return err
	}
	return group.Close()
}
