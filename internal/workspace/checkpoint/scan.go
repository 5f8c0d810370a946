package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/workspace/git/gitfacts"
)

// A scan is refused if it would store more than this.
const (
	maxNewBytes = 4 << 30
	maxNewFiles = 200_000
)

var errTooMuch = errors.New(
	"a checkpoint takes at most 4 GiB and 200,000 new files; have git ignore the bulk, or move it out")

// The scan after a run must not be refused, whatever the run has written. So it leaves a file unread that is larger
// than maxRescanFile, or that comes once it has read maxRescanBytes or maxNewFiles.
const (
	maxRescanFile  = 256 << 20
	maxRescanBytes = 1 << 30
)

// zone says which entries of a folder are covered.
type zone int

const (
	// inTree is a folder that git does not ignore. Its entries are covered, the ignored ones if they fit the budget.
	inTree zone = iota

	// inData is an ignored folder that is covered, with all its entries.
	inData

	// inLeftOut is an ignored folder that is left out. The scan enters it only for entries that are asked for by name.
	inLeftOut
)

// scanner walks a work tree once, and lists what a checkpoint covers. There are two kinds of scan. That of Take trusts
// git about which files are unchanged. A rescan is of a tree that a box has had, and is compared with a base.
type scanner struct {
	// top is the folder to walk.
	top      string
	blobs    *blobs
	coverage Coverage
	detail   detail

	// gitDirs has git's own folders, which the scan does not enter.
	gitDirs pathSet

	// nestedTrees lists the work trees of nested repositories, which have ignore rules of their own.
	nestedTrees []string

	// ignored has the outermost paths that git ignores.
	ignored pathSet

	// earlier has the nodes of an earlier checkpoint. A file that is unchanged since then is not read again.
	earlier *earlierNodes

	// The next three fields are only for Take.

	// inGit has the hash of each file that git calls unchanged.
	inGit map[string]string

	// gitAskedAt is when git said so. A file of inGit that has not changed since then is not read.
	gitAskedAt time.Time

	// assumed has the files that were not read for that reason, by their place in nodes. saveConverted checks them.
	assumed map[int]fs.FileInfo

	// The next six fields are only for a rescan.

	// isRescan makes it cover whatever the base does, even if that is ignored by now.
	isRescan bool

	// alsoWanted has more paths to cover in that way.
	alsoWanted pathSet

	// leftOutOfBase has what the base left out. That stays out, so that it does not seem to be new.
	leftOutOfBase pathSet

	// displaced has those of them that are no longer at their paths, by inode number.
	displaced map[uint64]LeftOut

	// mayLeaveUnread lets a file that is too large, or cannot be read, be known by its stamp alone.
	mayLeaveUnread bool

	// restoresAccess makes it give back the permissions that it needs for reading, which a box may have taken away.
	restoresAccess bool

	// The next four fields keep the scan within its limits.

	budget budget

	// read is how much has been read of the content that git lacks.
	read Size

	// hasCounted is set once a trial walk has been made, to find out whether the scan will pass its limits.
	hasCounted bool

	// onlyCounts is set in the scanner that makes that trial walk.
	onlyCounts bool

	// The remaining fields are the result.

	rootStamp uint64

	// latest is the stamp that changed last, of the files that could not be taken over from earlier.
	latest hostfs.Stamp

	nodes     []Node
	uncovered []string
	left      []LeftOut
	moves     []Move
}

func (s Store) newScanner(facts gitfacts.Facts, coverage Coverage, blobs *blobs) *scanner {
	sc := &scanner{
		top:      s.Root,
		blobs:    blobs,
		coverage: coverage,
		detail:   fullDetail,
		gitDirs:  pathSet{".git": true},
		ignored:  pathSet{},
		budget:   budget{sizes: map[string]Size{}, fitted: pathSet{}},
	}

	for _, repo := range facts.All() {
		root := s.relative(repo.Layout.Root)
		sc.gitDirs[s.relative(repo.Layout.Dir)] = true
		for _, path := range repo.Ignored {
			sc.ignored[filepath.Join(root, path)] = true
		}
		if root != "." {
			sc.gitDirs[filepath.Join(root, ".git")] = true
			sc.nestedTrees = append(sc.nestedTrees, root)
		}
	}

	if coverage.Plain {
		for _, entry := range (hostfs.Tree{}).List(s.Root) {
			sc.ignored[entry.Name()] = true
		}
	}
	return sc
}

func (sc *scanner) isNestedTree(path string) bool { return slices.Contains(sc.nestedTrees, path) }

// scanInto walks the tree, and gives c what it has found.
func (sc *scanner) scanInto(c *Checkpoint) error {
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
	sc.rootStamp = sc.latest.Sum()

	// Room for an eighth more nodes than last time mostly saves growing the list.
	earlierCount := len(sc.earlier.nodes)
	sc.nodes = make([]Node, 0, earlierCount+earlierCount/8)
	if err := sc.walk(root, "", inTree); err != nil {
		return err
	}

	c.nodes = sc.nodes
	c.uncovered = sc.uncovered
	c.Left = sc.left
	c.Moves = sc.moves
	return nil
}

// walk visits the entries of a folder in order. prefix is the folder's path with a final slash, or empty for the top.
func (sc *scanner) walk(dir *os.Root, prefix string, in zone) error {
	names, err := sortedNames(dir)
	if err != nil {
		return err
	}

	for _, name := range names {
		path := prefix + name
		if sc.gitDirs[path] || name == store.TempName {
			continue
		}

		err := sc.visit(dir, name, path, in)
		if errors.Is(err, fs.ErrNotExist) {
			continue // It has been deleted since the folder was listed.
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func sortedNames(dir *os.Root) ([]string, error) {
	file, err := dir.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()

	names, err := file.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	return names, nil
}

// visit records the entry name of dir, whose path in the tree is path.
func (sc *scanner) visit(dir *os.Root, name, path string, in zone) error {
	earlier, isKnown, isUnchanged := sc.earlier.find(path)
	isIgnored := in != inTree || sc.ignored[path]
	isCovered, inside := sc.covers(path, in, isKnown)

	if isCovered && isUnchanged && sc.takeOver(earlier, isIgnored) {
		return nil
	}

	info, err := dir.Lstat(name)
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	if !info.IsDir() && !info.Mode().IsRegular() && !isLink(info.Mode()) {
		return nil // A socket or a pipe has no content to save.
	}

	stamp := hostfs.StampFromInfo(info)
	wasMoved := sc.noteIfMoved(path, stamp)
	if wasMoved || !isCovered {
		sc.leaveOut(path, info)
		return nil
	}

	node := Node{
		Path:    path,
		Mode:    info.Mode() & (fs.ModeType | fs.ModePerm | sc.detail.specialBits),
		Stamp:   stamp.Sum(),
		Ignored: isIgnored && !sc.isNestedTree(path),
	}
	if info.IsDir() {
		sc.add(node, stamp)
		return sc.visitFolder(dir, name, info, node, inside)
	}

	// What a rescan's base has must not drop out, or it would seem to be deleted.
	isInBase := sc.isRescan && isKnown
	return sc.visitFile(dir, name, info, node, isIgnored && !isInBase)
}

// covers decides whether the checkpoint covers a path and, if that is a folder, which zone its entries are in. isKnown
// says whether the earlier checkpoint has the path.
func (sc *scanner) covers(path string, in zone, isKnown bool) (bool, zone) {
	isWanted := sc.isRescan && (isKnown || sc.alsoWanted[path])
	if sc.leftOutOfBase[path] {
		return isWanted, inLeftOut
	}

	isIgnored := in != inTree || sc.ignored[path]
	if !isIgnored || sc.isNestedTree(path) {
		return true, inTree
	}

	if isWanted && in == inLeftOut {
		return true, inLeftOut
	}
	if isWanted || sc.coverage.includes(path) {
		return true, inData
	}
	if in == inLeftOut || sc.coverage.excludes(path, in == inData) {
		return sc.leadsToCovered(path), inLeftOut
	}

	// An entry of a covered folder was paid for with that folder. But in a rescan the folder may be covered only
	// because the base has it, and then what has been added to it has to fit the budget.
	if in == inData && (!sc.isRescan || sc.budget.fitted.hasAtOrAbove(path)) {
		return true, inData
	}
	if sc.fitIntoBudget(path) {
		return true, inData
	}
	return sc.leadsToCovered(path), inLeftOut
}

// leadsToCovered reports whether an included path or a nested work tree lies under path.
func (sc *scanner) leadsToCovered(path string) bool {
	isUnder := func(other string) bool { return hostfs.Within(other, path) }
	return slices.ContainsFunc(sc.coverage.Include, isUnder) || slices.ContainsFunc(sc.nestedTrees, isUnder)
}

// takeOver adds the earlier checkpoint's node for a file that has not changed, and reports whether it could. Take can
// do so only while the content is still to be had from git or from the store.
func (sc *scanner) takeOver(node Node, isIgnored bool) bool {
	if node.Mode.IsDir() {
		return false // A folder's stamp says nothing about the files in it.
	}

	if !sc.isRescan {
		gitHasIt := node.Hash == sc.inGit[node.Path]
		storeHasIt := !node.InGit && !node.isUnread()
		if !gitHasIt && !storeHasIt {
			return false
		}
		node.InGit = gitHasIt
	}

	node.Ignored = isIgnored
	sc.nodes = append(sc.nodes, node)
	return true
}

func (sc *scanner) visitFolder(dir *os.Root, name string, info fs.FileInfo, node Node, inside zone) error {
	const listAndEnter = 0o500
	if sc.restoresAccess && node.Mode&listAndEnter != listAndEnter {
		if err := dir.Chmod(name, node.Mode|0o700); err != nil {
			return err
		}
	}

	err := sc.enter(dir, name, info, node.Path, inside)
	if errors.Is(err, fs.ErrPermission) && sc.isRescan && !sc.restoresAccess {
		return nil // A folder that a run has closed must not keep the rest of its changes from being listed.
	}
	return err
}

// enter walks the folder name of dir, if that is still the one which info describes, and not a link in its place.
func (sc *scanner) enter(dir *os.Root, name string, info fs.FileInfo, path string, inside zone) error {
	inner, err := hostfs.OpenRootIn(dir, name, info)
	if err != nil {
		return err
	}
	defer inner.Close()

	return sc.walk(inner, path+"/", inside)
}

// visitFile adds a file or link. With isOptional, one that cannot be read is left out and does not fail the scan.
func (sc *scanner) visitFile(dir *os.Root, name string, info fs.FileInfo, node Node, isOptional bool) error {
	stamp := hostfs.StampFromInfo(info)

	if hash := sc.inGit[node.Path]; hash != "" && stamp.Before(sc.gitAskedAt) {
		node.Hash = hash
		node.InGit = true
		sc.assumed[len(sc.nodes)] = info
		sc.add(node, stamp)
		return nil
	}

	err := sc.readFile(dir, name, info, &node)
	if err == nil {
		sc.add(node, stamp)
		return nil
	}

	isUnreadable := errors.Is(err, fs.ErrPermission) || errors.Is(err, errChanging)
	if isUnreadable && isOptional {
		sc.budget.sizes[node.Path] = Size{Bytes: info.Size(), Files: 1}
		sc.leaveOut(node.Path, info)
		return nil
	}

	// A job, which restores access, is about to overwrite files, so for a job every failure counts.
	isGoneOrDiskFull := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOSPC)
	if sc.mayLeaveUnread && !sc.restoresAccess && !isGoneOrDiskFull {
		node.Hash = unreadHash(node.Stamp)
		sc.add(node, stamp)
		return nil
	}
	return fmt.Errorf("cannot save %s: %w", node.Path, err)
}

// readFile gives node its hash, and stores the content unless git has it. It keeps the scan within its limits.
func (sc *scanner) readFile(dir *os.Root, name string, info fs.FileInfo, node *Node) error {
	inGit := sc.inGit[node.Path]
	total := sc.read.plus(Size{Bytes: info.Size(), Files: 1})

	isPastRescanLimits := info.Size() > maxRescanFile || total.Bytes > maxRescanBytes || total.Files > maxNewFiles
	if sc.mayLeaveUnread && isPastRescanLimits {
		node.Hash = unreadHash(node.Stamp)
		return nil
	}
	if inGit == "" && (total.Bytes > maxNewBytes || total.Files > maxNewFiles) {
		return errTooMuch
	}
	if err := sc.refuseEarly(total); err != nil {
		return err
	}

	if sc.onlyCounts {
		if inGit == "" {
			sc.read = total
		}
		return nil
	}

	const ownerReads = 0o400
	if sc.restoresAccess && !isLink(info.Mode()) && info.Mode()&ownerReads == 0 {
		_ = dir.Chmod(name, info.Mode()|ownerReads) // If the file is another user's, opening it reports that.
	}

	hash, err := sc.blobs.addFile(dir, name, info, inGit)
	if err != nil {
		sc.read = total
		return err
	}

	node.Hash = hash
	node.InGit = hash == inGit
	if !node.InGit {
		sc.read = total
	}
	return nil
}

// refuseEarly keeps a refusal from waiting for gigabytes to be copied. Once Take has read a hundredth of its limits, it
// walks the whole tree without reading anything, to see whether it would pass them.
func (sc *scanner) refuseEarly(total Size) error {
	if sc.isRescan || sc.hasCounted {
		return nil
	}
	if total.Bytes <= maxNewBytes/100 && total.Files <= maxNewFiles/100 {
		return nil
	}
	sc.hasCounted = true

	trial := *sc
	trial.onlyCounts = true
	trial.read = Size{}
	trial.assumed = map[int]fs.FileInfo{}
	trial.uncovered = nil
	trial.left = nil

	// The real walk will meet any other error itself.
	if err := trial.scanInto(&Checkpoint{}); errors.Is(err, errTooMuch) {
		return errTooMuch
	}
	return nil
}

func (sc *scanner) add(node Node, stamp hostfs.Stamp) {
	sc.nodes = append(sc.nodes, node)
	if stamp.Changed > sc.latest.Changed {
		sc.latest = stamp
	}
}

// leaveOut notes a path as uncovered. If it is a folder or is large, it is also described, so that a later scan can
// tell whether it has been renamed or has shrunk.
func (sc *scanner) leaveOut(path string, info fs.FileInfo) {
	const largeFile = 1 << 20
	sc.uncovered = append(sc.uncovered, path)

	size := sc.budget.sizes[path]
	if info.IsDir() || size.Files > 0 || info.Size() > largeFile {
		stamp := hostfs.StampOf(filepath.Join(sc.top, path))
		sc.left = append(sc.left, LeftOut{Path: path, Stamp: stamp, Size: size})
	}
}

// noteIfMoved reports whether path is something that the base left out, under a new name. If the old name is free, it
// notes the move, so that an undo can rename it back.
func (sc *scanner) noteIfMoved(path string, stamp hostfs.Stamp) bool {
	was, found := sc.displaced[stamp.Inode.Number]
	if !found {
		return false
	}

	// Inode numbers are reused. Only StampOf has the time of birth, which tells a new file from the old one.
	if hostfs.StampOf(filepath.Join(sc.top, path)).Inode != was.Stamp.Inode {
		return false
	}

	if !(hostfs.Tree{}).Exists(filepath.Join(sc.top, was.Path)) {
		sc.moves = append(sc.moves, Move{Was: was.Path, Now: path})
	}
	return true
}
