package gitstate

import (
	"context"
	"io/fs"
	"slices"

	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitjudge"
)

// structural are the settings that say how a repository is stored. Other worktrees and files come to rely on them, so
// taking one back alone could leave git unable to read those.
var structural = []string{
	"core.repositoryformatversion", "core.bare", "core.worktree", "extensions.worktreeconfig", "extensions.relativeworktrees",
}

// isRecorded reports a setting that a box can change without a review. All of a branch's go with the branch.
func isRecorded(key string) bool {
	section, subsection, _ := gitconfig.SplitKey(key)
	if subsection != "" && (section == "branch" || section == "remote") {
		return true
	}
	return gitjudge.Listed[gitjudge.ListedName(key)] != nil && !slices.Contains(structural, key)
}

// recordedSettings returns those of the repository's own files, given its fixtures.
func recordedSettings(f gitfacts.Facts, fixtures map[string]git.File) gitconfig.Config {
	return slices.DeleteFunc(slices.Clone(f.Config), func(s gitconfig.Setting) bool {
		if s.File == "" || !isRecorded(s.Key) {
			return true
		}
		isLink := fixtures[f.Layout.ConfigFile(s.File)].Mode&fs.ModeSymlink != 0
		// A worktree inside the project shares this file with the project, whose state has it.
		return isLink || s.File == gitdir.SharedConfig && f.IsNested && f.Layout.Linked()
	})
}

// SettingName says which setting of which file.
type SettingName struct{ File, Key string }

// String may be shown: a subsection can be a URL with a token.
func (n SettingName) String() string {
	section, subsection, name := gitconfig.SplitKey(n.Key)
	if subsection == "" {
		return n.Key
	}
	return section + "." + gitconfig.WithoutTokens(subsection) + "." + name
}

// Values returns those of a setting.
func (s State) Values(name SettingName) []string { return s.Settings.In(name.File).Values(name.Key) }

// Shown returns a setting's values as they may be shown. Only the listed settings are known to hold no secret.
func (s State) Shown(name SettingName) []string {
	_, _, last := gitconfig.SplitKey(name.Key)
	isListed := gitjudge.Listed[gitjudge.ListedName(name.Key)] != nil || last == gitconfig.AddedMark || last == gitconfig.SkipMark
	values := s.Values(name)
	for i, value := range values {
		values[i] = "(not shown)"
		if isListed {
			values[i] = gitconfig.WithoutTokens(value)
		}
	}
	return values
}

// ownsSetting is false for a setting of a branch that another work tree has checked out.
func (s State) ownsSetting(key string) bool {
	section, branch, _ := gitconfig.SplitKey(key)
	return section != "branch" || s.Movable("refs/heads/"+branch)
}

// settingsSince returns the settings that restoring was would change.
func (s State) settingsSince(was State) (names []SettingName) {
	if !s.HasSettings || !was.HasSettings || slices.Equal(s.Settings, was.Settings) {
		return nil
	}
	for _, file := range []string{gitdir.SharedConfig, gitdir.WorktreeConfig} {
		for _, key := range s.Settings.In(file).Differing(was.Settings.In(file)) {
			if s.ownsSetting(key) {
				names = append(names, SettingName{file, key})
			}
		}
	}
	return names
}

// mergeSettings returns s's settings with what theirs has changed since base, and those that both have changed.
func (s State) mergeSettings(base, theirs State) (merged gitconfig.Config, contested []SettingName) {
	merged = s.Settings
	ours := s.settingsSince(base)
	for _, name := range theirs.settingsSince(base) {
		keys := []string{name.Key}
		wanted := theirs.Settings.In(name.File).Only(keys)
		switch {
		case !s.ownsSetting(name.Key), slices.Equal(wanted, s.Settings.In(name.File).Only(keys)):
		case slices.Contains(ours, name):
			contested = append(contested, name)
		default:
			isReplaced := func(setting gitconfig.Setting) bool { return setting.File == name.File && setting.Key == name.Key }
			merged = append(slices.DeleteFunc(slices.Clone(merged), isReplaced), wanted...)
		}
	}
	return merged, contested
}

// setSettings gives the named settings the values that wanted has, and changes no other.
func setSettings(ctx context.Context, r git.Repo, names []SettingName, wanted gitconfig.Config) error {
	for _, file := range []string{gitdir.SharedConfig, gitdir.WorktreeConfig} {
		var keys []string
		for _, name := range names {
			if name.File == file {
				keys = append(keys, name.Key)
			}
		}
		if len(keys) == 0 {
			continue
		}
		settings := wanted.In(file)
		for i := range settings {
			settings[i].File = "" // This is how git will read them back.
		}
		if err := r.EditConfig(ctx, file, func(gitconfig.Config) (gitconfig.Config, []string) { return settings, keys }); err != nil {
			return err
		}
	}
	return nil
}
