package checkpoint

import (
	"context"
	"io"
	"os"

	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
)

// Contents reads the files of stored checkpoints, from the store or from git, whichever has them.
type Contents struct {
	store Store

	// ctx ends the gits in readers, each of which is started when its repository is first needed.
	ctx     context.Context
	readers map[gitdir.Layout]*git.Reader
}

// Contents returns a reader of the store's files. The caller has to close it.
func (s Store) Contents(ctx context.Context) Contents {
	return Contents{store: s, ctx: ctx, readers: map[gitdir.Layout]*git.Reader{}}
}

// Close ends the gits that have been started.
func (all Contents) Close() {
	for _, reader := range all.readers {
		reader.Close()
	}
}

// Open returns the content of one of c's files as a stream, which the caller has to close.
func (all Contents) Open(c *Checkpoint, node Node) io.ReadCloser {
	content, writer := io.Pipe()
	go func() {
		err := all.Write(writer, c, node)
		writer.CloseWithError(err)
	}()
	return content
}

// Write writes the content of one of c's files.
func (all Contents) Write(to io.Writer, c *Checkpoint, node Node) error {
	if node.InGit {
		reader, err := all.readerOf(c.ownerOf(all.store.Root, node.Path).Layout)
		if err != nil {
			return err
		}
		return reader.Show(to, node.Hash)
	}

	file, err := os.Open(all.store.blobPath(node.Hash))
	if err != nil {
		return err
	}
	defer file.Close()

	_, err = io.Copy(to, file)
	return err
}

func (all Contents) readerOf(layout gitdir.Layout) (*git.Reader, error) {
	if reader, started := all.readers[layout]; started {
		return reader, nil
	}

	reader, err := all.store.Git.Repo(layout).Reader(all.ctx)
	if err != nil {
		return nil, err
	}
	all.readers[layout] = reader
	return reader, nil
}
