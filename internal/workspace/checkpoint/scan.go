package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/git"
)

// What a checkpoint holds at most.
const (
	MaxIgnoredFile = 32 << 20
	maxIgnored     = 256 << 20
	maxIgnoredMany = 2000
	maxBytes       = 4 << 30
	maxFiles       = 200_000
)

// scanner walks a work tree.
type scanner struct {
	blobs   *blobs
	skipped map[string]bool // git folders, and paths that an earlier checkpoint left out
	ignored map[string]bool
	include []string
	known   *earlier
	// A file in inGit that has not changed since trustedUntil is not read at all.
	inGit        map[string]string
	trustedUntil time.Time
	assumed      map[int]fs.FileInfo // those of them, by their place in nodes, that no earlier checkpoint has checked
	// lenient is for a tree that a box has had. Paths in known are looked at even if they are ignored now.
	lenient bool
	unlock  bool // give back permissions that are needed to read

	rootStamp            uint64
	latest               hostfs.Stamp // of the file that changed last, but for those that are quiet
	nodes                []Node
	uncovered            []string
	bytes, ignoredBytes  int64
	files, ignoredsFound int
}

func (s Store) newScanner(facts git.Facts, include []string, blobs *blobs) *scanner {
	sc := &scanner{blobs: blobs, skipped: map[string]bool{".git": true}, ignored: map[string]bool{}, include: slices.Clone(include)}
	for _, f := range facts.All() {
		prefix := s.relative(f.Layout.Root)
		sc.skipped[s.relative(f.Layout.Dir)] = true
		for _, path := range f.Ignored {
			sc.ignored[filepath.Join(prefix, path)] = true
		}
		if prefix != "." {
			sc.skipped[filepath.Join(prefix, ".git")] = true
			sc.include = append(sc.include, prefix+"/")
		}
	}
	return sc
}

func (s Store) relative(path string) string {
	relative, _ := filepath.Rel(s.Root, path)
	return relative
}

func (sc *scanner) run(top string) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	info, err := root.Stat(".")
	if err != nil {
		return err
	}
	sc.latest = hostfs.StampIn(info)
	sc.rootStamp, sc.nodes = sc.latest.Sum(), make([]Node, 0, len(sc.known.nodes)*9/8)
	return sc.walk(root, "", false)
}

// walk visits a folder. In one that is ignored, only what include names is covered.
func (sc *scanner) walk(dir *os.Root, prefix string, inIgnored bool) error {
	file, err := dir.Open(".")
	if err != nil {
		return err
	}
	names, err := file.Readdirnames(-1)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		if path := prefix + name; !sc.skipped[path] && name != store.Partial {
			if err := sc.visit(dir, name, path, inIgnored); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

func (sc *scanner) visit(dir *os.Root, name, path string, inIgnored bool) error {
	known, wasKnown, quiet := sc.known.find(path)
	// Its content is known, and still is where the earlier checkpoint had it.
	quiet = quiet && (sc.lenient || !known.InGit || known.Hash == sc.inGit[path])
	if quiet && !known.Mode.IsDir() && !inIgnored && !sc.ignored[path] {
		known.Ignored = false
		sc.nodes = append(sc.nodes, known)
		return nil
	}
	info, err := dir.Lstat(name)
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	stamp := hostfs.StampIn(info)
	node := Node{Path: path, Mode: info.Mode() & (fs.ModeType | fs.ModePerm), Stamp: stamp.Sum(), Ignored: inIgnored || sc.ignored[path]}
	covered, leads := sc.included(path)
	covered = covered || !node.Ignored || sc.lenient && wasKnown && !known.Ignored
	switch {
	case info.IsDir() && (covered || leads):
		if slices.Contains(sc.include, path+"/") { // A nested work tree has ignore rules of its own.
			node.Ignored = false
		}
		sc.add(node, stamp)
		return sc.visitDir(dir, name, node, node.Ignored && (!sc.lenient || !wasKnown || known.Ignored))
	case !info.IsDir() && !info.Mode().IsRegular() && info.Mode().Type() != fs.ModeSymlink:
		return nil // A socket or a pipe holds nothing.
	case !covered && (!sc.lenient || !wasKnown) && (info.IsDir() || inIgnored || !sc.fitsIgnored(info.Size())):
		sc.uncovered = append(sc.uncovered, path)
		return nil
	case info.IsDir():
		sc.add(node, stamp)
		return sc.visitDir(dir, name, node, false)
	case quiet && known.Stamp == node.Stamp:
		node.Hash, node.InGit, node.LFS = known.Hash, known.InGit, known.LFS
	case sc.inGit[path] != "" && stamp.Before(sc.trustedUntil):
		node.Hash, node.InGit, sc.assumed[len(sc.nodes)] = sc.inGit[path], true, info
	default:
		node.Hash, err = sc.read(dir, name, info)
	}
	switch {
	case errors.Is(err, fs.ErrPermission) && node.Ignored && !wasKnown:
		sc.uncovered = append(sc.uncovered, path)
		return nil
	case err != nil && sc.blobs.dry && !errors.Is(err, fs.ErrNotExist):
		node.Hash = "unreadable"
	case err != nil:
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	sc.add(node, stamp)
	return nil
}

func (sc *scanner) add(node Node, stamp hostfs.Stamp) {
	if sc.nodes = append(sc.nodes, node); stamp.Changed > sc.latest.Changed {
		sc.latest = stamp
	}
}

func (sc *scanner) visitDir(dir *os.Root, name string, node Node, inIgnored bool) error {
	if sc.unlock && node.Mode&0o500 != 0o500 {
		if err := dir.Chmod(name, node.Mode|0o700); err != nil {
			return err
		}
	}
	inner, err := dir.OpenRoot(name)
	if err == nil {
		defer inner.Close()
		err = sc.walk(inner, node.Path+"/", inIgnored)
	}
	if sc.blobs.dry && errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

// included reports whether include covers path, or something under it.
func (sc *scanner) included(path string) (covers, leads bool) {
	for _, include := range sc.include {
		folder, isWorkTree := strings.CutSuffix(include, "/")
		covers = covers || !isWorkTree && hostfs.Within(path, folder)
		leads = leads || hostfs.Within(folder, path)
	}
	return covers, leads
}

func (sc *scanner) fitsIgnored(size int64) bool {
	if size > MaxIgnoredFile || sc.ignoredBytes+size > maxIgnored || sc.ignoredsFound == maxIgnoredMany {
		return false
	}
	sc.ignoredBytes, sc.ignoredsFound = sc.ignoredBytes+size, sc.ignoredsFound+1
	return true
}

func (sc *scanner) read(dir *os.Root, name string, info fs.FileInfo) (string, error) {
	if sc.bytes, sc.files = sc.bytes+info.Size(), sc.files+1; sc.bytes > maxBytes || sc.files > maxFiles {
		return "", errors.New("a checkpoint takes at most 4 GiB and 200,000 new files; have git ignore the bulk, or move it out")
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := dir.Readlink(name)
		if err != nil {
			return "", err
		}
		return sc.blobs.addBytes([]byte(target))
	}
	if sc.unlock && info.Mode()&0o400 == 0 {
		_ = dir.Chmod(name, info.Mode()|0o400) // Opening reports a file that is not ours.
	}
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash, err := sc.blobs.add(file, info.Size())
	if again, statErr := file.Stat(); errors.Is(err, errChanging) && statErr == nil {
		return sc.blobs.add(file, again.Size())
	}
	return hash, err
}

// byTreeOrder sorts parents before their children.
func byTreeOrder(a, b string) int {
	return cmp.Compare(strings.ReplaceAll(a, "/", "\x00"), strings.ReplaceAll(b, "/", "\x00"))
}
