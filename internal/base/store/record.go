package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A record is a private file that contains one value and the version of its format. The file's name gives the
// encoding. A name that ends in ".json" is JSON, which the user can read. Any other is gob, which unlike JSON keeps
// a path that is not UTF-8. Both go by the names of fields, so renaming a stored field loses its data.

func isJSON(path string) bool { return filepath.Ext(path) == ".json" }

// Save replaces the record at path in one step, and waits until it is on the disk.
// It leaves the file alone if that already contains the same bytes.
func Save[T any](path string, version int, value T) error {
	data, err := encode(path, version, value)
	if err != nil {
		return err
	}
	return Ensure(path, data, privateFile)
}

// SaveUnsynced is like Save, but does not wait for the disk, which would slow a launch.
// The record survives kill -9, but not always a power cut.
func SaveUnsynced[T any](path string, version int, value T) error {
	data, err := encode(path, version, value)
	if err != nil {
		return err
	}
	return Place(filepath.Dir(path), func(file *os.File) (string, error) {
		_, err := file.Write(data)
		return path, err
	})
}

// Load reads the record at path. An absent file gives the zero value.
// A file that cannot be decoded gives [ErrDamaged], and one from a newer boxenv gives another error.
func Load[T any](path string, version int) (T, error) {
	value, err := LoadExisting[T](path, version)
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	}
	return value, err
}

// LoadExisting is like Load, but an absent file gives [fs.ErrNotExist].
func LoadExisting[T any](path string, version int) (T, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		var zero T
		return zero, err
	}
	value, err := decode[T](path, version, data)
	if err != nil {
		return value, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return value, nil
}

func encode[T any](path string, version int, value T) ([]byte, error) {
	if isJSON(path) {
		return EncodeJSON(version, value)
	}
	return EncodeGob(version, value)
}

func decode[T any](path string, version int, data []byte) (T, error) {
	if isJSON(path) {
		return DecodeJSON[T](version, data)
	}
	return decodeGob[T](version, data)
}
