package gitstate

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
)

// Difference is how one state differs from an earlier one, in what restoring would change.
type Difference struct {
	Refs                     []string // sorted
	Settings                 []SettingName
	Head, Stash, Index, Rest bool
}

// Empty reports that there is no difference.
func (d Difference) Empty() bool {
	return len(d.Refs) == 0 && len(d.Settings) == 0 && !d.Head && !d.Stash && !d.Index && !d.Rest
}

// Since compares s with an earlier state of the same work tree.
func (s State) Since(was State) Difference {
	d := Difference{
		Head: s.Head != was.Head, Stash: !slices.Equal(s.Stash, s.stashFor(was)), Index: !slices.Equal(s.Index, was.Index),
		Rest: !maps.EqualFunc(s.Files, was.Files, func(a, b git.File) bool { return bytes.Equal(a.Data, b.Data) }),
	}
	for name, value := range was.Refs {
		// Nothing but damage takes a branch from under another work tree.
		if now, ok := s.Refs[name]; now != value && (s.Movable(name) || !ok && strings.HasPrefix(name, "refs/heads/")) {
			d.Refs = append(d.Refs, name)
		}
	}
	for name := range s.Refs {
		if _, ok := was.Refs[name]; !ok && s.Movable(name) {
			d.Refs = append(d.Refs, name)
		}
	}
	slices.Sort(d.Refs)
	d.Settings = s.settingsSince(was)
	return d
}

// Restore turns the repository from the state now into the state wanted. The
// work tree's files must be in place. It returns the refs whose commits are gone for good.
func Restore(ctx context.Context, r git.Repo, scratch string, now, wanted State) (lost []string, err error) {
	d := now.Since(wanted)
	// Tracking refs come back only if they were all lost; otherwise they are the remote's latest word.
	if len(now.Refs.Under("refs/remotes/")) == 0 {
		for name := range wanted.Refs {
			if strings.HasPrefix(name, "refs/remotes/") {
				d.Refs = append(d.Refs, name)
			}
		}
	}
	lost, err = r.SetRefs(ctx, d.Refs, wanted.Refs)
	if err != nil {
		return nil, err
	}
	if d.Head {
		if err := r.SetRef(ctx, "HEAD", wanted.Head); err != nil {
			return lost, err
		}
	}
	if d.Stash {
		if err := setStash(ctx, r, now.Stash, now.stashFor(wanted)); err != nil {
			return lost, err
		}
	}
	if err := setSettings(ctx, r, d.Settings, wanted.Settings); err != nil {
		return lost, err
	}
	if d.Rest {
		if err := setFiles(r, wanted.Files); err != nil {
			return lost, err
		}
	}
	if d.Index {
		return lost, setIndex(ctx, r, scratch, wanted.Index)
	}
	return lost, nil
}

func setStash(ctx context.Context, r git.Repo, now, stash []Stash) error {
	if added := len(stash) - len(now); len(now) > 0 && added > 0 && slices.Equal(stash[added:], now) {
		stash = stash[:added]
	} else {
		if err := r.Run(ctx, "", "update-ref", "--no-deref", "-d", gitfacts.StashRef); err != nil {
			return err
		}
		if err := os.RemoveAll(filepath.Join(r.Common, "logs", gitfacts.StashRef)); err != nil {
			return err
		}
	}
	for _, entry := range slices.Backward(stash) {
		err := r.Run(ctx, "", "update-ref", "--create-reflog", "-m", entry.Message+" ", gitfacts.StashRef, entry.Hash)
		if err != nil {
			return err
		}
	}
	return nil
}

func setFiles(r git.Repo, files map[string]git.File) error {
	root, err := os.OpenRoot(r.Common)
	if err != nil {
		return err
	}
	defer root.Close()
	own, _ := filepath.Rel(r.Common, r.Dir)
	for _, name := range slices.Concat(operationFiles, sharedFiles) {
		if slices.Contains(operationFiles, name) {
			name = filepath.Join(own, name)
		}
		if _, kept := files[filepath.Join(r.Common, name)]; !kept {
			if err := root.RemoveAll(name); err != nil {
				return err
			}
		}
	}
	for path, file := range files {
		if !hostfs.Within(path, r.Common) {
			continue
		}
		if err := git.PutFile(r.Common, path, file); err != nil {
			return err
		}
	}
	return nil
}
