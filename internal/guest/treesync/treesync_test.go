package treesync

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listing(t *testing.T, dir string) map[string]string {
	t.Helper()
	all := map[string]string{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		if all[path[len(dir):]] = "folder"; err == nil && !entry.IsDir() {
			all[path[len(dir):]] = fmt.Sprintf("%v %x", info.Mode(), hashOf(path, info.Mode()))
		}
		return err
	}))
	return all
}

// scramble replaces some paths with a file, a program, a link, a folder or nothing.
func scramble(t *testing.T, random *rand.Rand, dir string) {
	t.Helper()
	root, err := os.OpenRoot(dir)
	check(t, err)
	defer root.Close()
	for range random.IntN(8) {
		path := ""
		for range 1 + random.IntN(3) {
			path = filepath.Join(path, []string{"a", "b", "c \xff"}[random.IntN(3)])
		}
		n := note{Kind: []kind{file, file, file, removed}[random.IntN(4)], Mode: []fs.FileMode{0o644, 0o755, fs.ModeSymlink, fs.ModeDir}[random.IntN(4)]}
		check(t, apply(root, path, n, bytes.NewReader([]byte{"ab"[random.IntN(2)]})))
	}
}

func TestBothSidesEndAlike(t *testing.T) {
	for seed := range uint64(10) {
		random, near, far := rand.New(rand.NewPCG(seed, 0)), t.TempDir(), t.TempDir()
		trees, manifest := Trees{{Name: "tree", Path: near}}, filepath.Join(t.TempDir(), "manifest")
		for range 6 {
			here, there := net.Pipe()
			ours, theirs, copied, done := NewWire(here), NewWire(there), &Copy{Trees: Trees{{Name: "tree", Path: far}}, Manifest: manifest}, make(chan error)
			alike := func(err error) {
				if check(t, errors.Join(err, <-done)); !maps.Equal(listing(t, near), listing(t, far)) {
					t.Fatalf("seed %d: here is %q, and there %q", seed, listing(t, near), listing(t, far))
				}
			}
			scramble(t, random, near)
			go func() { done <- copied.Receive(theirs) }()
			alike(trees.Send(ours))
			if scramble(t, random, far); random.IntN(3) > 0 { // Or else its work is discarded.
				go func() { done <- copied.Return(theirs) }()
				_, err := trees.Take(ours, 1<<20)
				alike(err)
			}
		}
	}
}

// from returns a wire on which the far side has said this.
func from(t *testing.T, notes ...note) *Wire {
	t.Helper()
	var said bytes.Buffer
	w := NewWire(&said)
	for _, n := range notes {
		if data := n.Data; n.Kind == file && !n.Mode.IsDir() {
			w.send(n)
			w.send(note{Kind: piece, Data: data})
			n = note{Kind: piece}
		}
		w.send(n)
	}
	check(t, w.Over())
	return NewWire(&said)
}

func TestAHostileFarSideStaysInTheTree(t *testing.T) {
	top := t.TempDir()
	outside := filepath.Join(top, "outside")
	check(t, errors.Join(os.Mkdir(outside, 0o755), os.WriteFile(outside+"/mine", []byte("mine"), 0o644)))
	put := func(key string) note { return note{Kind: file, Key: key, Mode: 0o4755, Data: []byte("theirs")} }
	link := func(key, to string) note { return note{Kind: file, Key: key, Mode: fs.ModeSymlink, Data: []byte(to)} }
	const taken, refused, failed = "taken", "refused", "failed"
	for name, c := range map[string]struct {
		want  string
		notes []note
	}{
		"an ordinary file":    {taken, []note{put("tree/a/b"), put("tree/.git/refs/heads/hooks/config")}},
		"dots":                {failed, []note{put("tree/../outside/mine")}},
		"an absolute path":    {failed, []note{put("tree/" + outside + "/mine")}},
		"the tree itself":     {failed, []note{{Kind: removed, Key: "tree/."}}},
		"a seed":              {failed, []note{put("home/mine")}},
		"no tree":             {failed, []note{put("outside/mine")}},
		"through a link":      {taken, []note{link("tree/l", outside), {Kind: removed, Key: "tree/l/mine"}, put("tree/l/mine")}},
		"onto a link":         {taken, []note{link("tree/l", "../outside/mine"), put("tree/l")}},
		"a hook":              {refused, []note{put("tree/.git/hooks/pre-commit")}},
		"in another case":     {refused, []note{put("tree/.GIT/Config")}},
		"a submodule's":       {refused, []note{put("tree/.git/modules/refs/hooks/pre-commit")}},
		"a link for .git":     {refused, []note{link("tree/sub/.git", outside)}},
		"a huge note":         {failed, []note{{Kind: left, Key: "tree/a", Data: make([]byte, 4*maxNote)}}},
		"more than the limit": {failed, []note{put("tree/a"), put("tree/b"), put("tree/c"), put("tree/d"), put("tree/e"), put("tree/f")}},
	} {
		tree, before := filepath.Join(top, name), listing(t, outside)
		check(t, os.Mkdir(tree, 0o755))
		result, err := Trees{{Name: "tree", Path: tree}, {Name: "home", Path: outside, OneWay: true}}.Take(from(t, c.notes...), 4*entryCost)
		got := taken
		if err != nil {
			got = failed
		} else if len(result.Refused) > 0 && len(listing(t, tree)) == 1 {
			got = refused
		}
		if info, _ := os.Stat(tree + "/a/b"); got != c.want || !maps.Equal(before, listing(t, outside)) || info != nil && info.Mode()&fs.ModeSetuid != 0 {
			t.Errorf("%s: %s (%v), want %s", name, got, err, c.want)
		}
	}
}

func TestTheFarSideGetsOnlyWhatIsOffered(t *testing.T) {
	dir := t.TempDir()
	check(t, errors.Join(os.WriteFile(dir+"/secret", nil, 0o600), os.WriteFile(dir+"/plain", nil, 0o600)))
	for key, given := range map[string]bool{"tree/plain": true, "tree/secret": false, "tree/../x": false} {
		if err := (Trees{{Name: "tree", Path: dir, Skip: []string{"secret"}}}).Send(from(t, note{Kind: over}, note{Kind: wanted, Key: key})); (err == nil) != given {
			t.Errorf("%s: %v", key, err)
		}
	}
}
