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

	"boxenv/internal/base/testkit"
)

// listing describes everything in a folder, and the folder itself, by its path in that folder.
func listing(t *testing.T, dir string) map[string]string {
	t.Helper()
	all := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		if err != nil {
			return err
		}
		name := path[len(dir):]
		if entry.IsDir() {
			all[name] = "folder"
		} else {
			all[name] = fmt.Sprintf("%v %x", info.Mode(), hashOf(path, info.Mode()))
		}
		return nil
	})
	testkit.Must(t, err)
	return all
}

// scramble replaces some paths with a file, a program, a link, a folder or nothing.
func scramble(t *testing.T, random *rand.Rand, dir string) {
	t.Helper()
	root, err := os.OpenRoot(dir)
	testkit.Must(t, err)
	defer root.Close()

	names := []string{"a", "b", "c \xff"}
	kinds := []kind{kindFile, kindFile, kindFile, kindRemoved}
	modes := []fs.FileMode{0o644, 0o755, fs.ModeSymlink, fs.ModeDir}
	for range random.IntN(8) {
		path := ""
		for range 1 + random.IntN(3) {
			path = filepath.Join(path, names[random.IntN(len(names))])
		}
		change := record{Kind: kinds[random.IntN(len(kinds))], Mode: modes[random.IntN(len(modes))]}
		content := []byte{"ab"[random.IntN(2)]}
		testkit.Must(t, apply(root, path, change, bytes.NewReader(content)))
	}
}

func TestBothSidesEndAlike(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		local, remote := t.TempDir(), t.TempDir()
		trees := Trees{{Name: "tree", Path: local}}
		manifest := filepath.Join(t.TempDir(), "manifest")

		done := make(chan error)
		wantAlike := func(localErr error) {
			t.Helper()
			remoteErr := <-done
			testkit.Must(t, errors.Join(localErr, remoteErr))
			if !maps.Equal(listing(t, local), listing(t, remote)) {
				t.Fatalf("seed %d: here is %q, and there %q", seed, listing(t, local), listing(t, remote))
			}
		}

		for range 6 {
			here, there := net.Pipe()
			ours, theirs := NewWire(here), NewWire(there)
			copied := &Copy{Trees: Trees{{Name: "tree", Path: remote}}, Manifest: manifest}

			scramble(t, random, local)
			go func() { done <- copied.Receive(theirs) }()
			wantAlike(trees.Send(ours))

			scramble(t, random, remote)
			if isDiscarded := random.IntN(3) == 0; isDiscarded {
				continue
			}
			go func() { done <- copied.Return(theirs) }()
			_, err := trees.Take(ours, 1<<20)
			wantAlike(err)
		}
	}
}

// wireFrom returns a wire on which the remote side has sent these records as one turn. A file's Data is its content.
func wireFrom(t *testing.T, records ...record) *Wire {
	t.Helper()
	var said bytes.Buffer
	w := NewWire(&said)
	for _, r := range records {
		w.send(r)
		if r.hasContent() {
			w.send(record{Kind: kindPiece, Data: r.Data})
			w.send(record{Kind: kindPiece})
		}
	}
	testkit.Must(t, w.EndTurn())
	return NewWire(&said)
}

func put(key string) record {
	return record{Kind: kindFile, Key: key, Mode: fs.ModeSetuid | 0o4755, Data: []byte("theirs")}
}

func link(key, target string) record {
	return record{Kind: kindFile, Key: key, Mode: fs.ModeSymlink, Data: []byte(target)}
}

func removal(key string) record {
	return record{Kind: kindRemoved, Key: key}
}

func TestAHostileRemoteSideStaysInTheTree(t *testing.T) {
	top := t.TempDir()
	outside := filepath.Join(top, "outside")
	testkit.Must(t, os.Mkdir(outside, 0o755))
	testkit.Must(t, os.WriteFile(outside+"/mine", []byte("mine"), 0o644))
	before := listing(t, outside)

	const taken, refused, failed = "taken", "refused", "failed"
	for name, c := range map[string]struct {
		want    string
		records []record
	}{
		"an ordinary file": {taken, []record{put("tree/a/b"), put("tree/.git/refs/heads/hooks/config")}},
		"dots":             {failed, []record{put("tree/../outside/mine")}},
		"an absolute path": {failed, []record{put("tree/" + outside + "/mine")}},
		"the tree itself":  {failed, []record{removal("tree/.")}},
		"a one-way tree":   {failed, []record{put("home/mine")}},
		"no tree":          {failed, []record{put("outside/mine")}},
		"through a link":   {taken, []record{link("tree/l", outside), removal("tree/l/mine"), put("tree/l/mine")}},
		"onto a link":      {taken, []record{link("tree/l", "../outside/mine"), put("tree/l")}},
		"a hook":           {refused, []record{put("tree/.git/hooks/pre-commit")}},
		"in another case":  {refused, []record{put("tree/.GIT/Config")}},
		"a submodule's":    {refused, []record{put("tree/.git/modules/refs/hooks/pre-commit")}},
		"a link for .git":  {refused, []record{link("tree/sub/.git", outside)}},
		"a huge record":    {failed, []record{{Kind: kindIgnored, Key: "tree/a", Data: make([]byte, 4*maxRecord)}}},
		"more than the limit": {failed, []record{
			put("tree/a"), put("tree/b"), put("tree/c"), put("tree/d"), put("tree/e"), put("tree/f"),
		}},
	} {
		tree := filepath.Join(top, name)
		testkit.Must(t, os.Mkdir(tree, 0o755))
		trees := Trees{{Name: "tree", Path: tree}, {Name: "home", Path: outside, OneWay: true}}

		result, err := trees.Take(wireFrom(t, c.records...), 4*entryCost)

		got := taken
		if err != nil {
			got = failed
		} else if len(result.Refused) > 0 && len(listing(t, tree)) == 1 {
			got = refused
		}
		if got != c.want {
			t.Errorf("%s: %s (%v), want %s", name, got, err, c.want)
		}
		if !maps.Equal(before, listing(t, outside)) {
			t.Fatalf("%s: a folder outside the tree has changed", name)
		}
		if info, _ := os.Stat(tree + "/a/b"); info != nil && info.Mode()&fs.ModeSetuid != 0 {
			t.Errorf("%s: a file has the setuid bit", name)
		}
	}
}

func TestTheRemoteSideGetsOnlyWhatIsOffered(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.WriteFile(dir+"/secret", nil, 0o600))
	testkit.Must(t, os.WriteFile(dir+"/plain", nil, 0o600))
	trees := Trees{{Name: "tree", Path: dir, Skip: []string{"secret"}}}

	for key, given := range map[string]bool{"tree/plain": true, "tree/secret": false, "tree/../x": false} {
		noDigests := record{Kind: kindEnd}
		err := trees.Send(wireFrom(t, noDigests, record{Kind: kindWant, Key: key}))
		if (err == nil) != given {
			t.Errorf("%s: %v", key, err)
		}
	}
}
