package gitjudge

import (
	"regexp"
	"slices"

	"boxenv/internal/workspace/git/gitconfig"
)

// edit is the change of one setting in a Rewrite.
type edit struct {
	Rewrite

	// key is the setting's whole key, and subsection and name are its last two parts.
	key, subsection, name string
	// was and now have the setting's values before and after the change. One is empty if it is not set.
	was, now []string
}

// A check reports whether one change of a setting is harmless.
type check func(edit) bool

// passes runs a check. The nil check, which is what the lists give for a setting that they lack, passes nothing.
func (e edit) passes(c check) bool { return c != nil && c(e) }

// isRemoval reports that the setting has no value any more.
func (e edit) isRemoval() bool { return len(e.now) == 0 }

// matches reports whether all of value matches a regular expression.
func matches(pattern, value string) bool {
	return regexp.MustCompile(`\A(?:` + pattern + `)\z`).MatchString(value)
}

// all reports whether isGood is true of each value. It is true if there are none.
func all(values []string, isGood func(string) bool) bool {
	for _, value := range values {
		if !isGood(value) {
			return false
		}
	}
	return true
}

// matching passes any values that match pattern, and the setting's removal.
func matching(pattern string) check {
	return func(e edit) bool {
		return all(e.now, func(value string) bool { return matches(pattern, value) })
	}
}

// onlyTo passes setting one value, and nothing that leads away from it.
func onlyTo(value string) check {
	return func(e edit) bool { return slices.Equal(e.now, []string{value}) }
}

// keeping passes a change that has no effect: usual is what git does anyway, and no config says otherwise.
func keeping(usual string) check {
	return func(e edit) bool {
		values := slices.Concat(e.Launch.Values(e.key), e.was, e.now)
		return all(values, func(value string) bool { return value == usual })
	}
}

// unlessRemoved passes what c does, except the setting's removal.
func (c check) unlessRemoved() check {
	return func(e edit) bool { return !e.isRemoval() && c(e) }
}

// beforeTheIndex passes what c does until the repository has an index. It is for the settings that say how to read
// one, because boxenv has to have read each index that a box wrote just as git will.
func (c check) beforeTheIndex() check {
	return func(e edit) bool { return !e.HasIndex && c(e) }
}

// namesLFS passes the filter of Git LFS, also with the option that leaves its files as pointers.
func (e edit) namesLFS() bool {
	return all(e.now, func(command string) bool { return gitconfig.IsLFSCommand(e.name, command) })
}
