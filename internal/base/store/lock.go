package store

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockTimeout    = 30 * time.Second
	lockRetryDelay = 2 * time.Millisecond
)

// Locked runs do while no other process has the lock at path. The lock's file is created if need be, and stays.
func Locked(path string, do func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), privateFolder); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, lockRetryDelay); err != nil {
		return fmt.Errorf("waiting for another boxenv to release %s: %w", path, err)
	}
	defer lock.Close()

	return do()
}
