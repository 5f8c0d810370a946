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

// This file is about the settings that are part of a State, so that a diff shows them and an undo takes them back.

// configFiles are the repository's own config files.
var configFiles = []string{gitdir.SharedConfig, gitdir.WorktreeConfig}

// structuralSettings say how a repository is stored. Other worktrees and files come to rely on them, so taking one back
// alone could leave git unable to read those.
var structuralSettings = []string{
	"core.repositoryformatversion", "core.bare", "core.worktree",
	"extensions.worktreeconfig", "extensions.relativeworktrees",
}

// isRecorded reports a setting that belongs in a State, because a box can change it without a review.
// Any setting of a branch or a remote can go when that is deleted.
func isRecorded(key string) bool {
	section, subsection, _ := gitconfig.SplitKey(key)
	if subsection != "" && (section == "branch" || section == "remote") {
		return true
	}
	return gitjudge.IsListed(key) && !slices.Contains(structuralSettings, key)
}

// recordedSettings returns the settings for the State of a repository, given its fixtures.
func recordedSettings(facts gitfacts.Facts, fixtures map[string]File) gitconfig.Config {
	// A worktree inside the project shares its config with the project, whose own state has those settings.
	sharesWithProject := facts.IsNested && facts.Layout.Linked()

	return facts.Config.Where(func(s gitconfig.Setting) bool {
		if s.File == "" || !isRecorded(s.Key) {
			return false
		}
		if s.File == gitdir.SharedConfig && sharesWithProject {
			return false
		}
		// A config that is a link is some other file of the user's, which boxenv does not write.
		return fixtures[facts.Layout.ConfigFile(s.File)].Mode&fs.ModeSymlink == 0
	})
}

// SettingName names a setting in one of the repository's own config files.
type SettingName struct {
	// File is gitdir.SharedConfig or gitdir.WorktreeConfig.
	File string
	Key  string
}

// String returns the key in a form that may be shown. A subsection can be a URL with a token.
func (n SettingName) String() string {
	section, subsection, name := gitconfig.SplitKey(n.Key)
	if subsection == "" {
		return n.Key
	}
	return section + "." + gitconfig.WithoutTokens(subsection) + "." + name
}

func (n SettingName) matches(s gitconfig.Setting) bool { return s.File == n.File && s.Key == n.Key }

// Values returns the values of a setting.
func (s State) Values(name SettingName) []string { return s.Settings.In(name.File).Values(name.Key) }

// Shown returns the values of a setting as they may be shown. Only those of listed settings and of marks are known to
// be no secret.
func (s State) Shown(name SettingName) []string {
	_, _, last := gitconfig.SplitKey(name.Key)
	mayBeShown := gitjudge.IsListed(name.Key) || last == gitconfig.AddedMark || last == gitconfig.SkipMark

	var shown []string
	for _, value := range s.Values(name) {
		if mayBeShown {
			shown = append(shown, gitconfig.WithoutTokens(value))
		} else {
			shown = append(shown, "(not shown)")
		}
	}
	return shown
}

// ownsSetting is false for a setting of a branch that another work tree has checked out.
func (s State) ownsSetting(key string) bool {
	section, branch, _ := gitconfig.SplitKey(key)
	return section != "branch" || s.Movable("refs/heads/"+branch)
}

// settingsSince returns the settings that restoring was would change.
func (s State) settingsSince(was State) []SettingName {
	if !s.HasSettings || !was.HasSettings || slices.Equal(s.Settings, was.Settings) {
		return nil
	}

	var names []SettingName
	for _, file := range configFiles {
		for _, key := range s.Settings.In(file).Differing(was.Settings.In(file)) {
			if s.ownsSetting(key) {
				names = append(names, SettingName{File: file, Key: key})
			}
		}
	}
	return names
}

// mergeSettings returns s's settings with what theirs has changed since base, and names those that both have changed.
func (s State) mergeSettings(base, theirs State) (merged gitconfig.Config, contested []SettingName) {
	merged = s.Settings
	changedByUs := s.settingsSince(base)

	for _, name := range theirs.settingsSince(base) {
		wanted := theirs.Settings.Where(name.matches)
		if !s.ownsSetting(name.Key) || slices.Equal(wanted, s.Settings.Where(name.matches)) {
			continue
		}
		if slices.Contains(changedByUs, name) {
			contested = append(contested, name)
			continue
		}
		merged = slices.DeleteFunc(slices.Clone(merged), name.matches)
		merged = append(merged, wanted...)
	}
	return merged, contested
}

// setSettings gives the named settings the values that wanted has, and changes no other.
func setSettings(ctx context.Context, repo git.Repo, names []SettingName, wanted gitconfig.Config) error {
	for _, file := range configFiles {
		var keys []string
		for _, name := range names {
			if name.File == file {
				keys = append(keys, name.Key)
			}
		}
		if len(keys) == 0 {
			continue
		}

		// The edit is checked against what git reads back from the text, and there no setting has a File.
		settings := wanted.In(file)
		for i := range settings {
			settings[i].File = ""
		}
		choose := func(gitconfig.Config) (gitconfig.Config, []string) { return settings, keys }
		if err := repo.EditConfig(ctx, file, choose); err != nil {
			return err
		}
	}
	return nil
}
