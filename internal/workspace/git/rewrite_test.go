package git

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"
)

func settings(text string) (c Config) {
	for _, pair := range strings.Fields(text) {
		key, value, _ := strings.Cut(pair, "=")
		c = append(c, Setting{key, value, true})
	}
	return c
}

func TestUnsafeChanges(t *testing.T) {
	const origin = "remote.origin.url=https://a "
	for _, c := range []struct{ first, was, now, want string }{
		{now: "user.name=a branch.b.merge=refs/heads/b " + origin + "branch.b.remote=origin"},
		{was: origin + "branch.b.remote=origin"},
		{was: "core.editor=vi", now: "core.editor=vi user.name=a"},
		{now: "core.editor=vi", want: "core.editor"},
		{was: "core.hookspath=a", want: "core.hookspath"},
		{was: "core.fsmonitor=a core.fsmonitor=false", now: "core.fsmonitor=false core.fsmonitor=a", want: "core.fsmonitor"},
		{was: origin, now: "remote.origin.url=https://b", want: "remote.origin.url"},
		{was: origin, now: origin + "remote.origin.url=https://b", want: "remote.origin.url"},
		{was: origin, now: origin + "remote.origin.pushurl=https://b", want: "remote.origin.pushurl"},
		{first: origin, now: "remote.origin.url=https://b", want: "remote.origin.url"},
		{first: origin, now: origin},
		{now: "remote.a.url=/elsewhere/a.git remote.b.url=../b"},
		{now: "remote.a.url=/state/home/a remote.b.url=/p/link/../../b", want: "remote.a.url remote.b.url"},
		{was: origin + "branch.b.remote=origin", now: "branch.b.remote=origin", want: "remote.origin.url"},
		{now: "branch.b.remote=folder", want: "branch.b.remote"},
		{now: "core.worktree=.. core.bare=false index.sparse=false"},
		{now: "core.worktree=../x", want: "core.worktree"},
		{now: "core.bare=true extensions.objectformat=sha256 index.sparse=true", want: "core.bare extensions.objectformat index.sparse"},
	} {
		r := Rewrite{First: settings(c.first), Was: settings(c.was), Now: settings(c.now), Project: "/p", Root: "/p", Dir: "/p/.git", InUse: true}
		r.Private = []string{"/state"}
		if got := r.Unsafe(); !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestReplaceKeepsTheRest(t *testing.T) {
	const text = "# mine\n[alias]\n\tx = !a\n[core]\n\tEditor = b\n\tbare = false\n[remote \"O\"]\n\turl = new"
	got := settings("remote.O.url=old user.name=c").Replace([]byte(text), []string{"alias.x", "core.editor", "remote.O.url"})
	if want := "# mine\n[core]\n\tbare = false\n[remote \"O\"]\n\turl = \"old\"\n"; string(got) != want {
		t.Errorf("got %q", got)
	}
}

// indexOf returns an index of version 2 with one link.
func indexOf(length uint16, extensions string) []byte {
	entry := make([]byte, 60)
	binary.BigEndian.PutUint32(entry[24:], 0o160000)
	entry = append(binary.BigEndian.AppendUint16(entry, length), "lib"...)
	return slices.Concat([]byte("DIRC\x00\x00\x00\x02\x00\x00\x00\x01"), entry, make([]byte, 8-len(entry)%8), []byte(extensions), make([]byte, 20))
}

func TestMarkLinks(t *testing.T) {
	for name, c := range map[string]struct {
		index []byte
		want  error
	}{
		"plain":                  {indexOf(3, "TREE\x00\x00\x00\x01x"), nil},
		"another length":         {indexOf(2, ""), errBadIndex},
		"cut short":              {indexOf(3, "")[:70], errBadIndex},
		"split":                  {indexOf(3, "link\x00\x00\x00\x00"), ErrNotPlain},
		"sparse":                 {indexOf(3, "sdir\x00\x00\x00\x00"), errSparse},
		"offsets inside a cache": {indexOf(3, "TREE\x00\x00\x00\x20EOIE"+strings.Repeat("x", 28)), ErrNotPlain},
	} {
		err := MarkLinks(c.index, IndexFormat{}, func(path string, _ bool) bool { return path == "lib" })
		if !errors.Is(err, c.want) || err == nil && c.index[72] != 0x80 {
			t.Errorf("%s: %v, %x", name, err, c.index)
		}
	}
}

func FuzzMarkLinks(f *testing.F) {
	f.Add(indexOf(3, "TREE\x00\x00\x00\x01x"))
	f.Fuzz(func(t *testing.T, index []byte) {
		if MarkLinks(index, IndexFormat{}, func(string, bool) bool { return true }) != nil {
			return
		}
		again := bytes.Clone(index)
		if err := MarkLinks(again, IndexFormat{}, func(string, bool) bool { return true }); err != nil || !bytes.Equal(again, index) {
			t.Errorf("%x changed again: %v", index, err)
		}
	})
}
