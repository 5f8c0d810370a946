package learn

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/plan"
)

// This file judges single paths: whether granting one would help, and whether learn may propose that.

// grantFor returns the grant with which a miss would not have happened, if there is one.
func (l *Learner) grantFor(box plan.Plan, miss Miss) (Grant, bool) {
	grant := Grant{ReadSetting, miss.Path}
	if miss.Write {
		grant.Setting = WriteSetting
	}
	target, err := l.Boundary().Follow(grant.Value)
	if miss.Write && errors.Is(err, fs.ErrNotExist) {
		// Making a file takes its folder.
		grant.Value = filepath.Dir(miss.Path)
		target, err = l.Boundary().Follow(grant.Value)
	}
	if err != nil {
		return grant, false
	}
	if target.Touches(l.Writable()) || hostfs.WithinAny(target.Path, []string{"/proc", "/dev", "/sys"}) {
		return grant, false
	}

	// A grant helps only if the box lacks what the user has.
	access, _ := box.Access(target.Path)
	if miss.Write {
		return grant, access != plan.Writable && unix.Access(target.Path, unix.W_OK) == nil
	}
	isUnseen := access == plan.Absent || access == plan.Hidden
	return grant, isUnseen && unix.Access(target.Path, unix.R_OK) == nil
}

// isSafe reports a grant that learn may propose.
func (l *Learner) isSafe(box plan.Plan, grant Grant) bool {
	target, err := l.Host.Tree.Resolve(grant.Value)
	if err != nil {
		return false
	}
	path := target.Path
	isDir := target.Info.IsDir()
	switch {
	case !isDir && !target.Info.Mode().IsRegular():
		// A socket or a device gives more than its content.
		return false
	case l.isTooWide(path), l.isSecret(box, path):
		return false
	case isDir && l.containsSecret(path):
		return false
	case grant.Setting == WriteSetting:
		return !l.hostObeys(box, path)
	}
	return true
}

// isTooWide reports a folder such as the home, one around the project, or one that all programs share.
func (l *Learner) isTooWide(path string) bool {
	return l.TooWide(path) || hostfs.Within(l.Project.Root, path) || l.matches(l.Policy.Profiles.System.Crowded, path)
}

func (l *Learner) isSecret(box plan.Plan, path string) bool {
	return box.Sensitive(path) || hostfs.WithinAny(path, l.AgentDirs()) || l.isSecretName(filepath.Base(path))
}

func (l *Learner) isSecretName(name string) bool {
	return l.matches(l.Policy.Profiles.System.SecretNames, strings.ToLower(name))
}

// maxEntries is how many entries of a folder containsSecret checks.
const maxEntries = 20_000

// containsSecret searches a folder for a socket, or for the name of a credential.
func (l *Learner) containsSecret(dir string) bool {
	found := false
	entries := 0
	// The function below returns no error, so neither does the walk. What cannot be read, a box could not read either.
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		entries++
		found = err == nil && (entry.Type() == fs.ModeSocket || l.isSecretName(entry.Name()))
		if found || entries > maxEntries {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// hostObeys reports a path from which the host may run programs or take settings, so that a box must not write it.
func (l *Learner) hostObeys(box plan.Plan, path string) bool {
	inHome, isInHome := strings.CutPrefix(path, l.Project.Dirs.Home+"/")
	if isInHome && strings.HasPrefix(inHome, ".") && !strings.HasPrefix(inHome, ".cache/") {
		return true
	}
	// What a box reads without the user's say is a toolchain, or a part of the system.
	access, rule := box.Access(path)
	if access == plan.Readable && rule.Kind != plan.ByRead {
		return true
	}
	for _, dir := range l.HostSearch().Dirs {
		if hostfs.Within(l.Host.Tree.Canonical(dir), path) {
			return true
		}
	}
	return false
}
