// Package treesync copies a box's trees to another machine, and brings back what has changed there. Both of its ends run
// in boxes. The near one trusts nothing that the far one says.
package treesync

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/plan/synced"
)

// Trees are all that a run has.
type Trees []synced.Tree

// find returns a key's tree, and its path in that.
func (trees Trees) find(key string) (tree synced.Tree, path string, ok bool) {
	name, path, _ := strings.Cut(key, "/")
	at := slices.IndexFunc(trees, func(t synced.Tree) bool { return t.Name == name })
	if at < 0 || !filepath.IsLocal(path) || filepath.Clean(path) != path || path == "." {
		return tree, "", false
	}
	return trees[at], path, true
}

func (trees Trees) pathOf(key string) string {
	tree, path, _ := trees.find(key)
	return filepath.Join(tree.Path, path)
}

// entry is a file, a link or a folder.
type entry struct {
	Mode  fs.FileMode
	Token uint64 // the near side's, which changes with the content; 0 if that is unknown
	Stamp uint64 // the far side's
}

type entries map[string]entry

// digests sums up each folder.
func (all entries) digests() map[string]uint64 {
	sums := map[string]uint64{}
	for key, e := range all {
		sum := sha256.Sum256(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32([]byte(key), uint32(e.Mode)), e.Token))
		sums[filepath.Dir(key)] += binary.BigEndian.Uint64(sum[:])
	}
	return sums
}

// scan lists a tree without what git ignores in it, unless that is known. With own, it makes what it lists readable.
func scan(t synced.Tree, into entries, known func(key string) bool, own bool) (ignored []string, _ error) {
	start, skip := time.Now(), map[string]bool{}
	var walk func(dir string) error
	walk = func(dir string) error {
		list, err := os.ReadDir(filepath.Join(t.Path, dir))
		if !t.OneWay && slices.ContainsFunc(list, func(e fs.DirEntry) bool { return e.Name() == ".git" }) {
			paths, gitErr := ignoredIn(filepath.Join(t.Path, dir))
			if gitErr != nil && !own { // The far side then brings back too much, which is harmless.
				return gitErr
			}
			for _, path := range paths {
				skip[filepath.Join(dir, path)] = true
			}
		}
		for _, item := range list {
			path := filepath.Join(dir, item.Name())
			key := t.Name + "/" + path
			if skip[path] && !known(key) {
				ignored = append(ignored, path)
				continue
			}
			info, infoErr := item.Info()
			if infoErr != nil || slices.Contains(t.Skip, path) || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
				continue
			}
			if need := map[bool]fs.FileMode{true: 0o700, false: 0o400}[info.IsDir()]; own && info.Mode()&need != need {
				_ = os.Chmod(filepath.Join(t.Path, path), info.Mode()|need) // Reading it says what is wrong.
			}
			e := entry{Mode: info.Mode() & (fs.ModeType | fs.ModePerm)}
			if stamp := hostfs.StampFromInfo(info); info.IsDir() {
				e.Mode = fs.ModeDir
				walkErr := walk(path)
				err = errors.Join(err, walkErr)
			} else if e.Stamp = stamp.Sum(); !stamp.Before(start) { // It could change again unseen.
				e.Stamp = uint64(time.Now().UnixNano())
			}
			if !t.OneWay || !info.IsDir() {
				into[key] = e
			}
		}
		return err
	}
	err := walk(".")
	return ignored, err
}

func ignoredIn(dir string) (paths []string, _ error) {
	out, err := exec.Command("git", "-C", dir, "-c", "core.fsmonitor=false", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory").Output()
	if err != nil {
		return nil, fmt.Errorf("git cannot say what it ignores in %s: %w", dir, err)
	}
	all := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
	for i, path := range all {
		// It also lists a folder that merely has nothing else in it, and then goes on to what it has.
		if path != "" && (i+1 == len(all) || !strings.HasSuffix(path, "/") || !strings.HasPrefix(all[i+1], path)) {
			paths = append(paths, strings.TrimSuffix(path, "/"))
		}
	}
	return paths, nil
}

// open returns a file's content, or a link's target.
func open(path string, mode fs.FileMode) (io.ReadCloser, error) {
	if mode.Type() != fs.ModeSymlink {
		return os.Open(path)
	}
	target, err := os.Readlink(path)
	return io.NopCloser(strings.NewReader(target)), err
}

// hashOf returns nil for what cannot be read.
func hashOf(path string, mode fs.FileMode) []byte {
	content, err := open(path, mode)
	if err != nil {
		return nil
	}
	defer content.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, content); err != nil {
		return nil
	}
	return hash.Sum(nil)
}

func isSame(hash []byte, path string, mode fs.FileMode) bool {
	return hash != nil && bytes.Equal(hash, hashOf(path, mode))
}
