package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitindex"
	"boxenv/internal/workspace/git/gitmerge"
	"boxenv/internal/workspace/git/gitstate"
)

// maxMerged is the size of the largest file whose lines are merged.
const maxMerged = 64 << 20

// merger brings one side's changes into the work tree.
type merger struct {
	Job

	blobs   *blobs
	benches map[string]gitmerge.Scratch // by work tree
}

func (m merger) bench(ctx context.Context, layout gitdir.Layout) (b gitmerge.Scratch, err error) {
	b, made := m.benches[layout.Root]
	if !made {
		dir := filepath.Join(m.Store.Dir, "benches", strconv.Itoa(len(m.benches)))
		if b, err = gitmerge.NewScratch(ctx, m.Store.Git.Repo(layout), dir, m.blobs.format); err == nil {
			m.benches[layout.Root] = b
		}
	}
	return b, err
}

// merge returns the changes that give ours what theirs has changed since base, or where that cannot be done.
// resumed is set if that was begun and cut short.
func (m merger) merge(ctx context.Context, base, ours, theirs *Checkpoint, resumed bool) (merged Changes, overlaps []gitmerge.Overlap, err error) {
	their, our := theirs.Since(base).Under(m.Paths), ours.Since(base).Under(m.Paths)
	var contested []string
	merged.Files, contested = mergePaths(their.Files, our.Files, ours.uncovered, resumed)
	if len(contested) > 0 {
		if merged.Files, overlaps, err = m.mergeContents(ctx, [3]*Checkpoint{base, ours, theirs}, merged.Files, contested); err != nil {
			return merged, nil, err
		}
	}
	for _, repo := range theirs.Repos {
		now, was := ours.Repo(repo.Layout.Root).State, base.Repo(repo.Layout.Root).State
		if was.Layout.Dir == "" && m.Purpose.TakeBack { // It was left unreadable, and has been repaired.
			was = now
		}
		if len(m.Paths) > 0 || was.Since(repo.State).Empty() {
			continue
		}
		if now.Layout.Dir == "" {
			overlaps = append(overlaps, gitmerge.Overlap{Name: repo.Layout.Root + ", which git can no longer read"})
			continue
		}
		if len(overlaps) > 0 { // The files have settled it, so git is not troubled.
			_, both := now.Merge(was, repo.State)
			for i := 0; i < len(both.Refs) && !m.Purpose.TakeBack; i++ {
				overlaps = append(overlaps, gitmerge.Overlap{Name: both.Refs[i]})
			}
			break
		}
		wanted, inside, err := m.mergeRepo(ctx, was, now, repo.State, resumed)
		if err != nil {
			return merged, nil, err
		}
		for _, overlap := range inside {
			if prefix := m.Store.relative(repo.Layout.Root); prefix != "." {
				overlap.Name = prefix + "/" + overlap.Name
			}
			if !slices.ContainsFunc(overlaps, func(o gitmerge.Overlap) bool { return o.Name == overlap.Name }) {
				overlaps = append(overlaps, overlap)
			}
		}
		if difference := now.Since(wanted); !difference.Empty() {
			merged.Repos = append(merged.Repos, RepoChange{Difference: difference, Old: wanted, New: now, Other: repo.Layout.Root != m.Store.Root})
		}
	}
	merged.Moves = slices.DeleteFunc(our.Moves, func(move Move) bool { return !slices.Contains(base.Moves, move) })
	return merged, overlaps, nil
}

func (m merger) mergeRepo(ctx context.Context, base, ours, theirs gitstate.State, resumed bool) (gitstate.State, []gitmerge.Overlap, error) {
	bench, err := m.bench(ctx, ours.Layout)
	if err == nil && m.Source != nil {
		err = bench.Import(ctx, m.Source(ours.Layout), theirs.Objects(), ours.Tips())
	}
	if err != nil {
		return ours, nil, err
	}
	if resumed { // These two are not written in one step.
		ours.Stash, ours.Files = base.Stash, base.Files
	}
	merged, overlaps, err := bench.Resolve(ctx, base, ours, theirs, m.Purpose)
	if operation := merged.Operation(); operation != "" && operation != theirs.Operation() {
		overlaps = append(overlaps, gitmerge.Overlap{Name: "the " + operation + " that is under way; finish or abort it first"})
	}
	return merged, overlaps, err
}

// mergePaths decides what to write where only one side has changed a path, and returns the paths that both have.
// uncovered is what our side's checkpoint does not hold.
func mergePaths(theirs, ourChanges []Change, uncovered []string, resumed bool) (files []Change, contested []string) {
	ours, filled, unknown := map[string]Change{}, pathSet{}, setOf(uncovered)
	fill := func(path string) {
		for dir := filepath.Dir(path); dir != "." && !filled[dir]; dir = filepath.Dir(dir) {
			filled[dir] = true
		}
	}
	for _, change := range ourChanges {
		if ours[change.Path] = change; change.New.Path != "" {
			fill(change.Path)
		}
	}
	for _, change := range theirs {
		current := change.Old
		if own, changed := ours[change.Path]; changed {
			current = own.New
		}
		underAFile := false
		for dir := filepath.Dir(change.Path); dir != "." && change.New.Path != ""; dir = filepath.Dir(dir) {
			underAFile = underAFile || ours[dir].New.Hash != "" && !resumed
		}
		// What was cut short may have removed one kind of file and not yet made the other, or not yet set a mode.
		onlyFolders := current.Mode.IsDir() && (change.New.Mode.IsDir() || change.New.Path == "" && change.Old.Mode.IsDir())
		ourOwn := !current.Same(change.Old) && !onlyFolders && (!resumed || current.Path != "" && current.Hash != change.New.Hash)
		switch {
		case current.Same(change.New), change.New.Path == "" && current.Mode.IsDir() && change.Old.Mode.IsDir() && filled[change.Path]:
		case ourOwn || underAFile || unknown.holds(change.Path) || current.Mode.IsDir() && change.New.Hash != "" && filled[change.Path]:
			contested = append(contested, change.Path)
		default:
			files = append(files, Change{change.Path, change.New, current})
		}
	}
	return files, contested
}

// mergeContents has git merge the contested files of base, ours and theirs, and adds the result to files.
func (m merger) mergeContents(ctx context.Context, sides [3]*Checkpoint, files []Change, contested []string) (_ []Change, overlaps []gitmerge.Overlap, _ error) {
	nodes := [3]map[string]Node{sides[0].byPath(), sides[1].byPath(), sides[2].byPath()}
	isFile := func(path string) bool {
		return nodes[0][path].Hash+nodes[1][path].Hash != "" && !slices.ContainsFunc(nodes[:], func(side map[string]Node) bool {
			return side[path].Mode.IsDir() || side[path].Unsaved() || side[path].LFS
		})
	}
	paths, renamed := pathSet{}, false
	for _, path := range contested {
		if paths[path] = isFile(path); !paths[path] {
			overlaps = append(overlaps, gitmerge.Overlap{Name: path})
		}
		renamed = renamed || paths[path] && (nodes[1][path].Path == "" || nodes[2][path].Path == "")
	}
	for _, side := range nodes[1:] { // A file that is gone on one side may be any of its new ones.
		for path, node := range side {
			if renamed && node.Hash != "" && !node.Ignored && !node.Unsaved() && !node.LFS && nodes[0][path].Path == "" && !slices.Contains(contested, path) {
				paths[path] = true
			}
		}
	}
	maps.DeleteFunc(paths, func(_ string, merges bool) bool { return !merges })
	bench, err := m.bench(ctx, gitdir.Layout{Root: "/"})
	if err != nil {
		return nil, nil, err
	}
	lists, tooLarge, err := m.lay(ctx, bench, sides, paths)
	if err != nil || len(tooLarge) > 0 {
		return nil, append(overlaps, tooLarge...), err
	}
	merged, inside, err := bench.MergeFiles(ctx, lists[0], lists[1], lists[2])
	if overlaps = append(overlaps, inside...); err != nil || len(overlaps) > 0 {
		slices.SortFunc(overlaps, func(a, b gitmerge.Overlap) int { return cmp.Compare(a.Name, b.Name) })
		return nil, overlaps, err
	}
	wanted := map[string]Node{}
	var hashes []string
	for _, e := range merged {
		was, our, their := nodes[0][e.Path], nodes[1][e.Path], nodes[2][e.Path]
		node := Node{Path: e.Path, Mode: our.Mode, Hash: e.Hash, Ignored: our.Ignored || their.Ignored}
		if our.Path == "" || their.Path != "" && our.Mode == was.Mode {
			node.Mode = their.Mode
		}
		if gitindex.FileEntry(e.Path, e.Hash, node.Mode).Mode != e.Mode {
			node.Mode = e.FileMode()
		}
		wanted[e.Path], hashes = node, append(hashes, e.Hash)
	}
	files = slices.DeleteFunc(files, func(c Change) bool { return paths[c.Path] })
	for path := range paths {
		if !wanted[path].Same(nodes[1][path]) {
			files = append(files, Change{path, wanted[path], nodes[1][path]})
		}
	}
	slices.SortFunc(files, func(a, b Change) int { return byTreeOrder(a.Path, b.Path) })
	return files, nil, bench.Each(ctx, hashes, func(_ int, _ string, content io.Reader) error {
		data, err := io.ReadAll(content)
		if err == nil {
			_, err = m.blobs.addBytes(data)
		}
		return err
	})
}

var errTooLarge = errors.New("too large")

// limited fails once more than left bytes are written to it.
type limited struct {
	io.Writer

	left int
}

func (l *limited) Write(data []byte) (int, error) {
	if l.left -= len(data); l.left < 0 {
		return 0, errTooLarge
	}
	return l.Writer.Write(data)
}

// lay puts each side's files at paths on the bench. It also returns those that are too large or damaged.
func (m merger) lay(ctx context.Context, bench gitmerge.Scratch, sides [3]*Checkpoint, paths pathSet) (lists [3]gitindex.Index, unfit []gitmerge.Overlap, _ error) {
	contents := m.Store.Contents(ctx)
	defer contents.Close()
	laid := map[string]bool{}
	for i, side := range sides {
		for _, node := range side.nodes {
			if !paths[node.Path] || node.Hash == "" {
				continue
			}
			if lists[i] = append(lists[i], gitindex.FileEntry(node.Path, node.Hash, node.Mode)); laid[node.Hash] {
				continue
			}
			file, err := os.Create(filepath.Join(bench.Root, node.Hash))
			if err != nil {
				return lists, nil, err
			}
			writeErr := contents.Write(&limited{file, maxMerged}, side, node)
			closeErr := file.Close()
			err = errors.Join(writeErr, closeErr)
			if laid[node.Hash] = true; errors.Is(err, errTooLarge) || errors.Is(err, fs.ErrNotExist) || strings.Contains("/"+node.Path+"/", "/.git/") {
				unfit = append(unfit, gitmerge.Overlap{Name: node.Path})
			} else if err != nil {
				return lists, nil, fmt.Errorf("cannot merge %s: %w", node.Path, err)
			}
		}
	}
	return lists, unfit, bench.Add(ctx, slices.Collect(maps.Keys(laid)))
}
