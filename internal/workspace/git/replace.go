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

// Edit is Replace, checked by git. Where Replace was misled, the file is written anew and loses its comments.
// was is what text holds.
func (p Program) Edit(ctx context.Context, text []byte, was, wanted gitconfig.Config, keys []string) ([]byte, error) {
	if len(keys) == 0 {
		return text, nil
	}
	expected := slices.Concat(was.Without(keys), wanted.Only(keys))
	for _, candidate := range [][]byte{wanted.Replace(text, keys), expected.Encode()} {
		got, err := p.ParseConfig(ctx, candidate)
		if err == nil && len(got.Differing(expected)) == 0 && slices.Equal(got.Without(keys), was.Without(keys)) {
			return candidate, nil
		}
	}
	return nil, errors.New("git would not read these settings back as they are: " + strings.Join(gitconfig.Names(keys), ", "))
}

// A chooser is given what a config file holds. It returns the keys to change, and the settings that they are to have.
type chooser func(now gitconfig.Config) (wanted gitconfig.Config, keys []string)

// EditConfig changes one of the repository's own config files. It holds git's lock while choose decides, and puts no
// value on a command line, since a URL may hold a token.
func (r Repo) EditConfig(ctx context.Context, name string, choose chooser) error {
	path := r.ConfigFile(name)
	return store.Under(r.Common, path, func(root *os.Root, relative string) error {
		lock, err := root.OpenFile(relative+".lock", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return fmt.Errorf("cannot lock %s; if no git is at work, remove %s.lock: %w", path, path, err)
		}
		defer lock.Close()
		err = r.fillLock(ctx, root, relative, lock, choose)
		if err == nil {
			err = root.Rename(relative+".lock", relative)
		}
		if err != nil {
			_ = root.Remove(relative + ".lock") // Git names a lock that stays.
			return fmt.Errorf("cannot write %s: %w", path, err)
		}
		return nil
	})
}

// fillLock writes the edited config to its lock, with the mode that it had.
func (r Repo) fillLock(ctx context.Context, root *os.Root, path string, lock *os.File, choose chooser) error {
	text, err := store.Read(root.OpenFile, path, gitdir.MaxConfig)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	was, err := r.Program.ParseConfig(ctx, text)
	if err != nil {
		return err
	}
	wanted, keys := choose(was)
	text, err = r.Program.Edit(ctx, text, was, wanted, keys)
	if err != nil {
		return err
	}
	if info, err := root.Stat(path); err == nil {
		if err := lock.Chmod(info.Mode().Perm()); err != nil {
			return err
		}
	}
	if _, err := lock.Write(text); err != nil {
		return err
	}
	return lock.Sync()
}
