package store

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// Opener is os.OpenFile, or the method of that name of an os.Root.
type Opener func(name string, flag int, mode fs.FileMode) (*os.File, error)

// Read returns the content of a regular file of at most limit bytes. It is for paths that a box can write, where a
// pipe or a huge file must not stall the host.
func Read(open Opener, path string, limit int64) ([]byte, error) {
	data, err := ReadHead(open, path, limit+1)
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d KiB", path, limit>>10)
	}
	return data, err
}

// ReadHead is like Read, but returns the first count bytes of a file of any size.
func ReadHead(open Opener, path string, count int64) ([]byte, error) {
	// Without O_NONBLOCK, opening a pipe would wait for a writer.
	file, err := open(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}

	// With MinRead bytes to spare, the buffer finds the end of the file without growing.
	content := bytes.NewBuffer(make([]byte, 0, min(info.Size(), count)+bytes.MinRead))
	_, err = content.ReadFrom(io.LimitReader(file, count))
	return content.Bytes(), err
}
