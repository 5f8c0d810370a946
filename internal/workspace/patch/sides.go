package patch

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/checkpoint"
)

// Side writes the content of one version of a file. It writes nothing if there is no such file.
type Side func(io.Writer) error

// Sides returns the two versions of a change.
type Sides func(checkpoint.Change) (before, after Side)

// Stored returns the side for a node of a checkpoint.
func Stored(contents checkpoint.Contents, c *checkpoint.Checkpoint, node checkpoint.Node) Side {
	return func(to io.Writer) error {
		if !node.HasContent() {
			return nil
		}
		return contents.Write(to, c, node)
	}
}

// OnDisk returns the side for a file or link under top, which a box may have written. A link's content is its target.
func OnDisk(top, path string) Side {
	return func(to io.Writer) error {
		return store.Under(hostfs.Tree{}.Canonical(top), path, func(root *os.Root, path string) error {
			data, err := readFileOrLink(root, path)
			if err != nil {
				return err
			}
			_, err = to.Write(data)
			return err
		})
	}
}

func readFileOrLink(root *os.Root, path string) ([]byte, error) {
	if target, err := root.Readlink(path); err == nil {
		return []byte(target), nil
	}

	// A link that has just taken the file's place is not followed. It could lead to one whose content is never shown.
	openNoLink := func(path string, _ int, _ fs.FileMode) (*os.File, error) { return hostfs.OpenIn(root, path) }
	data, err := store.Read(openNoLink, path, maxShown)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func inMemory(data []byte) Side {
	return func(to io.Writer) error {
		_, err := to.Write(data)
		return err
	}
}
