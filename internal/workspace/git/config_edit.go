package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"boxenv/internal/base/store"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
)

// Edit returns the text of a config file in which each of keys has the values that wanted has. The settings in text
// have to be given as was.
//
// It tries gitconfig.Config.Replace first, and has git check the result. If that was misled, the file is written anew
// and loses its comments.
func (p Program) Edit(ctx context.Context, text []byte, was, wanted gitconfig.Config, keys []string) ([]byte, error) {
	if len(keys) == 0 {
		return text, nil
	}

	untouched := was.Without(keys)
	expected := slices.Concat(untouched, wanted.Only(keys))
	for _, candidate := range [][]byte{wanted.Replace(text, keys), expected.Encode()} {
		got, err := p.ParseConfig(ctx, candidate)
		if err != nil {
			continue
		}
		// The other settings have to keep their order, as well as their values.
		if len(got.Differing(expected)) == 0 && slices.Equal(got.Without(keys), untouched) {
			return candidate, nil
		}
	}

	names := strings.Join(gitconfig.Names(keys), ", ")
	return nil, errors.New("git would not read these settings back as they are: " + names)
}

// Unmark takes the marks of added remotes (see gitconfig.AddedMark) out of the text of a config file. It also returns
// the settings that are left, and the remotes that had marks.
func (p Program) Unmark(ctx context.Context, text []byte) ([]byte, gitconfig.Config, []string, error) {
	settings, err := p.ParseConfig(ctx, text)
	if err != nil {
		return nil, nil, nil, err
	}

	added := settings.AddedRemotes()
	_, keys := gitconfig.MarksOf(added)
	unmarked, err := p.Edit(ctx, text, settings, nil, keys)
	return unmarked, settings.WithoutMarks(), added, err
}

// Mark returns the text of a config file with marks on those of remotes that it has. The settings in text have to be
// given as settings.
func (p Program) Mark(ctx context.Context, text []byte, settings gitconfig.Config, remotes []string) ([]byte, error) {
	present := slices.DeleteFunc(settings.RemoteNames(), func(name string) bool {
		return !slices.Contains(remotes, name)
	})
	marks, keys := gitconfig.MarksOf(present)
	return p.Edit(ctx, text, settings, marks, keys)
}

// Adopt takes the marks off a route's remote, which is then the user's. It does nothing if the remote has none, or if
// a box has changed its URL since the user was shown the route.
func (p Program) Adopt(ctx context.Context, route gitconfig.Route) error {
	repo := p.Repo(route.Layout)
	config, err := repo.Config(ctx)
	if err != nil {
		return err
	}
	if !isMarkedAndUnchanged(config, route) {
		return nil
	}

	return repo.EditConfig(ctx, gitdir.SharedConfig, func(now gitconfig.Config) (gitconfig.Config, []string) {
		// A box may have changed the file before it was locked.
		if !isMarkedAndUnchanged(now, route) {
			return nil, nil
		}
		_, keys := gitconfig.MarksOf([]string{route.Name})
		return nil, keys
	})
}

func isMarkedAndUnchanged(config gitconfig.Config, route gitconfig.Route) bool {
	urls := config.Values("remote." + route.Name + ".url")
	return slices.Contains(config.AddedRemotes(), route.Name) && slices.Equal(urls, []string{route.URL})
}

// A Chooser is given the settings in a config file. It returns the keys to change, and the values that they are to get.
type Chooser func(now gitconfig.Config) (wanted gitconfig.Config, keys []string)

// EditConfig changes the repository's gitdir.SharedConfig or gitdir.WorktreeConfig. It has git's lock on the file while
// choose decides. Like git, it writes the new text to the lock file and then renames that.
func (r Repo) EditConfig(ctx context.Context, name string, choose Chooser) error {
	path := r.ConfigFile(name)
	return store.Under(r.Common, path, func(root *os.Root, relative string) error {
		lock, err := root.OpenFile(relative+".lock", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return fmt.Errorf("cannot lock %s; if no git is at work, remove %s.lock: %w", path, path, err)
		}
		defer lock.Close()

		if err := r.replaceConfig(ctx, root, relative, lock, choose); err != nil {
			// If the lock cannot be removed, the next git says so and names it.
			_ = root.Remove(relative + ".lock")
			return fmt.Errorf("cannot write %s: %w", path, err)
		}
		return nil
	})
}

// replaceConfig writes the edited text of the config at path to lock, and puts that file in the config's place.
func (r Repo) replaceConfig(ctx context.Context, root *os.Root, path string, lock *os.File, choose Chooser) error {
	text, err := store.Read(root.OpenFile, path, gitdir.MaxConfig)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	was, err := r.program.ParseConfig(ctx, text)
	if err != nil {
		return err
	}

	wanted, keys := choose(was)
	edited, err := r.program.Edit(ctx, text, was, wanted, keys)
	if err != nil {
		return err
	}

	// A config that exists keeps its mode.
	if info, err := root.Stat(path); err == nil {
		if err := lock.Chmod(info.Mode().Perm()); err != nil {
			return err
		}
	}
	if _, err := lock.Write(edited); err != nil {
		return err
	}
	if err := lock.Sync(); err != nil {
		return err
	}
	return root.Rename(path+".lock", path)
}
