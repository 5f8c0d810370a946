// Package store reads and writes files so that a crash or a second process loses nothing.
package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// Write replaces the file at path in one step, making its folder if need be.
// An existing file keeps its mode, and a link to it stays a link.
func Write(path string, data []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, mode, renameio.WithTempDir(filepath.Dir(path)))
}

// Ensure is Write, unless the file already holds data.
func Ensure(path string, data []byte, mode fs.FileMode) error {
	if old, err := os.ReadFile(path); err == nil && string(old) == string(data) {
		return nil
	}
	return Write(path, data, mode)
}

// Opener is os.OpenFile, or the method of that name of an os.Root.
type Opener func(name string, flag int, mode fs.FileMode) (*os.File, error)

// Read returns a regular file of at most limit bytes. It is for paths that a
// box can write, where a pipe or a huge file must not stall the host.
func Read(open Opener, path string, limit int64) ([]byte, error) {
	file, err := open(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	if info.Size() > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d KiB", path, limit>>10)
	}
	return io.ReadAll(io.LimitReader(file, limit))
}

// Remove deletes a file that may already be gone.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

const lockWait = 30 * time.Second

// Locked runs do while no other process holds the lock at path.
func Locked(path string, do func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return fmt.Errorf("waiting for another boxenv to release %s: %w", path, err)
	}
	defer lock.Close()
	return do()
}

type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Encode returns value as JSON, marked with the version of its format.
func Encode[T any](version int, value T) ([]byte, error) {
	return json.Marshal(envelope[T]{version, value})
}

// Decode undoes Encode. Its errors never quote data, which may be secret.
func Decode[T any](version int, data []byte) (T, error) {
	var stored envelope[T]
	err := json.Unmarshal(data, &stored)
	switch {
	case stored.Version > version:
		err = fmt.Errorf("it has format %d, from a newer boxenv; upgrade this one", stored.Version)
	case err != nil || stored.Version != version:
		err = errors.New("it is damaged")
	}
	return stored.Data, err
}

// Save writes value to a private file, unless the file already holds it.
func Save[T any](path string, version int, value T) error {
	data, err := Encode(version, value)
	if err != nil {
		return err
	}
	return Ensure(path, data, 0o600)
}

// Load reads what Save wrote. An absent file gives the zero value.
func Load[T any](path string, version int) (T, error) {
	var value T
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	}
	if err != nil {
		return value, err
	}
	if value, err = Decode[T](version, data); err != nil {
		return value, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return value, nil
}
