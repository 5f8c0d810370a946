package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/objfile"

	"boxenv/internal/base/store"
)

// Visitor gets an object's content, and words that say where it is.
type Visitor = func(where string, content io.Reader) error

// InHook returns the repository that a hook runs in. It keeps git's variables,
// because `git commit -a` stages into an index of its own.
func (p Program) InHook(root string) Repo { return Repo{Layout: Layout{Root: root}, program: p} }

// Staged visits the files that the next commit would add or change.
func (r Repo) Staged(ctx context.Context, visit Visitor) error {
	out, err := r.output(ctx, "", "diff", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--no-relative", "--diff-filter=d")
	if err != nil {
		return err
	}
	layout, _ := Open(r.Root) // Without one, git reads every object.
	var hashes, names []string
	for pair := range slices.Chunk(records(out, "\x00"), 2) {
		fields := strings.Fields(pair[0])
		if len(pair) != 2 || len(fields) != 5 || fields[1] == modeSubmodule {
			continue
		}
		if content := layout.smallLoose(fields[3]); content == nil {
			hashes, names = append(hashes, fields[3]), append(names, pair[1])
		} else if err := errors.Join(visit(pair[1], content), content.Close()); err != nil {
			return err
		}
	}
	return r.Each(ctx, hashes, func(i int, _ string, content io.Reader) error { return visit(names[i], content) })
}

// smallLoose opens an object that has a small file to itself, or returns nil.
// What was just staged mostly has, which saves starting a second git.
func (l Layout) smallLoose(hash string) *objfile.Reader {
	if l.Common == "" || !isHash(hash) {
		return nil
	}
	data, err := store.Read(os.OpenFile, filepath.Join(l.Common, "objects", hash[:2], hash[2:]), 64<<10)
	if err != nil {
		return nil
	}
	content, err := objfile.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil
	}
	if _, _, err := content.Header(); err != nil {
		return nil
	}
	return content
}

// Outgoing visits every commit, tag and file that pushing tips to remote would send. The remote has the commits olds.
func (r Repo) Outgoing(ctx context.Context, remote string, tips, olds []string, visit Visitor) error {
	input := strings.Join(tips, "\n") + "\n^" + strings.Join(olds, "\n^") + "\n"
	out, err := r.output(ctx, input, "rev-list", "--objects", "--ignore-missing", "--stdin", "--not", "--remotes="+remote, "--")
	if err != nil {
		return err
	}
	var hashes, names []string
	for _, line := range records(out, "\n") {
		hash, name, _ := strings.Cut(line, " ")
		hashes, names = append(hashes, hash), append(names, name)
	}
	return r.Each(ctx, hashes, func(i int, kind string, content io.Reader) error {
		switch kind {
		case "blob":
			return visit(names[i], content)
		case "tree":
			return visit("a file name in "+names[i]+"/", content)
		}
		return visit(fmt.Sprintf("the message of %s %.7s", kind, hashes[i]), content)
	})
}

// Contains reports whether old is tip or one of its ancestors.
func (r Repo) Contains(ctx context.Context, tip, old string) bool {
	return r.do(ctx, "", "merge-base", "--is-ancestor", old, tip) == nil
}

// Each streams objects, so that none has to fit in memory.
func (r Repo) Each(ctx context.Context, hashes []string, visit func(i int, kind string, content io.Reader) error) error {
	if len(hashes) == 0 {
		return nil
	}
	pipe, writer := io.Pipe()
	defer pipe.Close()
	go func() {
		writer.CloseWithError(r.stream(ctx, strings.NewReader(strings.Join(hashes, "\n")+"\n"), writer, "cat-file", "--buffer", "--batch"))
	}()
	objects := bufio.NewReader(pipe)
	for i := range hashes {
		var hash, kind string
		var size int64
		if _, err := fmt.Fscanf(objects, "%s %s %d\n", &hash, &kind, &size); err != nil {
			return fmt.Errorf("git cannot show %s: %w", hashes[i], err)
		}
		content := io.LimitReader(objects, size)
		err := visit(i, kind, content)
		_, restErr := io.Copy(io.Discard, content)
		_, endErr := objects.Discard(1)
		if err := errors.Join(err, restErr, endErr); err != nil {
			return err
		}
	}
	return nil
}
