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
	"boxenv/internal/workspace/git/gitfacts"
)

// What a checkpoint reads at most. After a run, a file past the last two limits is known by its stamp alone.
const (
	maxBytes     = 4 << 30
	maxFiles     = 200_000
	maxFileAfter = 256 << 20
	maxAfter     = 1 << 30
)

// zone says which entries of a folder are covered.
type zone int

const (
	inTree    zone = iota // those that are not ignored, and those that fit the budget
	inData                // all: it is ignored, and has fitted
	inLeftOut             // only those that are asked for by name
)

// scanner walks a work tree.
type scanner struct {
	Coverage

	top     string
	blobs   *blobs
	skipped map[string]bool // git folders
	trees   []string        // nested work trees, which have ignore rules of their own
	ignored map[string]bool
	known   *earlier
	modes   fs.FileMode // the bits that are recorded
	// A file in inGit that has not changed since trustedUntil is not read at all.
	inGit        map[string]string
	trustedUntil time.Time
	assumed      map[int]fs.FileInfo // those of them, by their place in nodes, that no earlier checkpoint has checked

	// These are for a tree that a box has had, which is compared with an earlier checkpoint.
	later   bool            // whatever that holds is looked at, even if it is ignored by now
	named   map[string]bool // and so are these
	leftOut map[string]bool // what that left out stays out
	away    map[uint64]Left // those of them that are no longer at their paths, by inode
	skims   bool            // a file past the limits is not read
	narrow  bool            // no new ignored folder is covered
	unlock  bool            // give back permissions that are needed to read

	sizes    map[string]Size
	afforded map[string]bool
	spent    Size
	read     Size
	counted  bool // what it has to read is known to be within the limits
	counts   bool // it is only finding that out

	rootStamp uint64
	latest    hostfs.Stamp // of the file that changed last, but for those that are quiet
	nodes     []Node
	uncovered []string
	left      []Left
	moves     []Move
}

func (s Store) newScanner(facts gitfacts.Facts, coverage Coverage, blobs *blobs) *scanner {
	sc := &scanner{
		Coverage: coverage, top: s.Root, blobs: blobs, skipped: map[string]bool{".git": true}, ignored: map[string]bool{},
		sizes: map[string]Size{}, afforded: map[string]bool{}, modes: fs.ModeType | fs.ModePerm | specialBits,
	}
	for _, f := range facts.All() {
		prefix := s.relative(f.Layout.Root)
		sc.skipped[s.relative(f.Layout.Dir)] = true
		for _, path := range f.Ignored {
			sc.ignored[filepath.Join(prefix, path)] = true
		}
		if prefix != "." {
			sc.skipped[filepath.Join(prefix, ".git")], sc.trees = true, append(sc.trees, prefix)
		}
	}
	if coverage.Plain {
		for _, entry := range (hostfs.Tree{}).List(s.Root) {
			sc.ignored[entry.Name()] = true
		}
	}
	return sc
}

const specialBits = fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

func (s Store) relative(path string) string {
	relative, _ := filepath.Rel(s.Root, path)
	return relative
}

// run fills in c's nodes.
func (sc *scanner) run(c *Checkpoint) error {
	root, err := hostfs.OpenRoot(sc.top)
	if err != nil {
		return err
	}
	defer root.Close()
	info, err := root.Stat(".")
	if err != nil {
		return err
	}
	sc.latest = hostfs.StampFromInfo(info)
	sc.rootStamp, sc.nodes = sc.latest.Sum(), make([]Node, 0, len(sc.known.nodes)*9/8)
	err = sc.walk(root, "", inTree)
	c.nodes, c.uncovered, c.Left, c.Moves = sc.nodes, sc.uncovered, sc.left, sc.moves
	return err
}

func (sc *scanner) walk(dir *os.Root, prefix string, in zone) error {
	file, err := dir.Open(".")
	if err != nil {
		return err
	}
	names, err := file.Readdirnames(-1)
	file.Close()
	if err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		if path := prefix + name; !sc.skipped[path] && name != store.TempName {
			if err := sc.visit(dir, name, path, in); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// covers decides whether the checkpoint holds a path, and for a folder, which of its entries.
func (sc *scanner) covers(path string, in zone, isKnown bool) (bool, zone) {
	ignored := in != inTree || sc.ignored[path]
	included, leads := sc.included(path)
	switch asked := sc.later && (isKnown || sc.named[path]); {
	case sc.leftOut[path]:
		return asked, inLeftOut
	case !ignored || slices.Contains(sc.trees, path):
		return true, inTree
	case asked && in == inLeftOut:
		return true, inLeftOut
	case asked || included:
		return true, inData
	case in == inLeftOut || sc.spares(path, in == inData):
		return leads, inLeftOut
	// What was added to a folder since has a budget of its own.
	case in == inData && (!sc.later || sc.isAfforded(path)) || sc.afford(path):
		return true, inData
	}
	return leads, inLeftOut
}

func (sc *scanner) isAfforded(path string) bool { return pathSet(sc.afforded).holds(path) }

func (sc *scanner) visit(dir *os.Root, name, path string, in zone) error {
	known, isKnown, quiet := sc.known.find(path)
	ignored := in != inTree || sc.ignored[path]
	if !sc.later && quiet && known.Hash == sc.inGit[path] {
		known.InGit = true
	}
	// Its content is known, and still is where the earlier checkpoint had it.
	quiet = quiet && (sc.later || !known.Unsaved() && (!known.InGit || known.Hash == sc.inGit[path]))
	covered, inside := true, inTree
	if ignored || sc.leftOut[path] {
		covered, inside = sc.covers(path, in, isKnown)
	}
	if quiet && covered && !known.Mode.IsDir() {
		known.Ignored = ignored
		sc.nodes = append(sc.nodes, known)
		return nil
	}
	info, err := dir.Lstat(name)
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	stamp := hostfs.StampFromInfo(info)
	node := Node{Path: path, Mode: info.Mode() & sc.modes, Stamp: stamp.Sum(), Ignored: ignored && !slices.Contains(sc.trees, path)}
	switch {
	case !info.IsDir() && !info.Mode().IsRegular() && info.Mode().Type() != fs.ModeSymlink:
		return nil // A socket or a pipe holds nothing.
	case sc.wasMoved(path, stamp) || !covered:
		sc.leaveOut(path, info)
		return nil
	case info.IsDir():
		sc.add(node, stamp)
		return sc.visitDir(dir, name, info, node, inside)
	case sc.inGit[path] != "" && stamp.Before(sc.trustedUntil):
		node.Hash, node.InGit, sc.assumed[len(sc.nodes)] = sc.inGit[path], true, info
	default:
		err = sc.hash(dir, name, info, &node)
	}
	switch {
	case (errors.Is(err, fs.ErrPermission) || errors.Is(err, errChanging)) && ignored && (!sc.later || !isKnown):
		sc.sizes[path] = Size{info.Size(), 1}
		sc.leaveOut(path, info)
		return nil
	case err != nil && sc.skims && !sc.unlock && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOSPC):
		node.Hash = unsavedHash(node.Stamp)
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

func (sc *scanner) leaveOut(path string, info fs.FileInfo) {
	sc.uncovered = append(sc.uncovered, path)
	if size := sc.sizes[path]; info.IsDir() || size.Files > 0 || info.Size() > 1<<20 {
		sc.left = append(sc.left, Left{path, hostfs.StampOf(filepath.Join(sc.top, path)), size})
	}
}

// wasMoved recognises, under a new name, what the earlier checkpoint left out.
func (sc *scanner) wasMoved(path string, stamp hostfs.Stamp) bool {
	was, ok := sc.away[stamp.Inode.Number]
	if !ok || hostfs.StampOf(filepath.Join(sc.top, path)).Inode != was.Stamp.Inode {
		return false
	}
	if !(hostfs.Tree{}).Exists(filepath.Join(sc.top, was.Path)) {
		sc.moves = append(sc.moves, Move{was.Path, path})
	}
	return true
}

func (sc *scanner) visitDir(dir *os.Root, name string, info fs.FileInfo, node Node, inside zone) error {
	if sc.unlock && node.Mode&0o500 != 0o500 {
		if err := dir.Chmod(name, node.Mode|0o700); err != nil {
			return err
		}
	}
	inner, err := hostfs.OpenRootIn(dir, name, info)
	if err == nil {
		defer inner.Close()
		err = sc.walk(inner, node.Path+"/", inside)
	}
	if sc.later && !sc.unlock && errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

// included reports whether Include covers path, and whether it or a work tree lies under it.
func (sc *scanner) included(path string) (covers, leads bool) {
	under := func(other string) bool { return hostfs.Within(other, path) }
	return hostfs.WithinAny(path, sc.Include), slices.ContainsFunc(sc.Include, under) || slices.ContainsFunc(sc.trees, under)
}

var errTooMuch = errors.New("a checkpoint takes at most 4 GiB and 200,000 new files; have git ignore the bulk, or move it out")

// isTooMuch walks the whole tree and reads nothing, so that a refusal does not wait for the copying.
func (sc *scanner) isTooMuch() bool {
	other := *sc
	other.counts, other.read, other.assumed, other.uncovered, other.left = true, Size{}, map[int]fs.FileInfo{}, nil, nil
	return errors.Is(other.run(&Checkpoint{}), errTooMuch)
}

// hash reads a file into node, and stores its content unless git has that.
func (sc *scanner) hash(dir *os.Root, name string, info fs.FileInfo, node *Node) (err error) {
	inGit, size := sc.inGit[node.Path], Size{info.Size(), 1}
	if total := sc.read.plus(size); sc.skims && (size.Bytes > maxFileAfter || total.Bytes > maxAfter || total.Files > maxFiles) {
		node.Hash = unsavedHash(node.Stamp)
		return nil
	} else if inGit == "" && (total.Bytes > maxBytes || total.Files > maxFiles) {
		return errTooMuch
	} else if !sc.later && !sc.counted && (total.Bytes > maxBytes/100 || total.Files > maxFiles/100) {
		if sc.counted = true; sc.isTooMuch() {
			return errTooMuch
		}
	}
	if sc.counts {
		if inGit == "" {
			sc.read = sc.read.plus(size)
		}
		return nil
	}
	defer func() {
		if node.InGit = inGit != "" && node.Hash == inGit; !node.InGit {
			sc.read = sc.read.plus(size)
		}
	}()
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := dir.Readlink(name)
		if err == nil {
			node.Hash, err = sc.blobs.add(strings.NewReader(target), int64(len(target)), inGit)
		}
		return err
	}
	if sc.unlock && info.Mode()&0o400 == 0 {
		_ = dir.Chmod(name, info.Mode()|0o400) // Opening reports a file that is not ours.
	}
	// If a box has just made it a link to a withheld file, an undo would bring that content back under this name.
	file, err := hostfs.OpenIn(dir, name)
	if err != nil {
		return err
	}
	defer file.Close()
	node.Hash, err = sc.blobs.add(file, info.Size(), inGit)
	if again, statErr := file.Stat(); errors.Is(err, errChanging) && statErr == nil {
		node.Hash, err = sc.blobs.add(file, again.Size(), inGit)
	}
	return err
}

// byTreeOrder sorts parents before their children.
func byTreeOrder(a, b string) int {
	return cmp.Compare(strings.ReplaceAll(a, "/", "\x00"), strings.ReplaceAll(b, "/", "\x00"))
}
