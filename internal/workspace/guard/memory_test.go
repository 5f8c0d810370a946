package guard

import (
	"io/fs"
	"testing"

	"boxenv/internal/policy/sites"
	"boxenv/internal/workspace/git"
)

func TestWhatTheMemoryRecognises(t *testing.T) {
	const hooked = `{"version":"1","lint-staged":{"*":"x"}}`
	at := func(name string, content Copy) version {
		return version{name: name, content: content, reading: sites.Sites{}.ReadingOf(name)}
	}
	memory := Memory{Dir: t.TempDir()}
	for _, err := range []error{
		memory.distrust(at("package.json", file(hooked)), file("{}")),
		memory.distrust(at(".husky/a", Copy{Mode: 0o755, Data: []byte("x")}), file("x")),
		memory.distrust(version{name: ".husky/b", blob: git.BlobNames([]byte("unseen"))[0]}, nothing),
		memory.distrust(at(".husky/c", file("x")), nothing),
		memory.accept(at(".husky/c", file("x"))),
		memory.distrust(at(".husky/c", file("x")), nothing),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for name, test := range map[string]struct {
		version version
		want    verdict
	}{
		"the same":                      {at("package.json", file(hooked)), unreviewed},
		"with a change that runs none":  {at("package.json", file(`{"version":"2","lint-staged":{"*":"x"}}`)), unreviewed},
		"with something else to run":    {at("package.json", file(`{"lint-staged":{"*":"y"}}`)), unheardOf},
		"what took its place":           {at("package.json", file("{}")), unheardOf},
		"in another file":               {at(".husky/a", file(hooked)), unheardOf},
		"made executable":               {at(".husky/a", Copy{Mode: 0o755, Data: []byte("x")}), unreviewed},
		"as it was before that":         {at(".husky/a", file("x")), unheardOf},
		"known only by its name in git": {at(".husky/b", file("unseen")), unreviewed},
		"accepted, whatever follows":    {at(".husky/c", file("x")), accepted},
		"a link that reads the same":    {at(".husky/c", Copy{Mode: fs.ModeSymlink, Data: []byte("x")}), unheardOf},
	} {
		if got := memory.verdictOn(test.version); got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestAMovedMemoryForgetsNothing(t *testing.T) {
	old, moved := Memory{Dir: t.TempDir()}, Memory{Dir: t.TempDir()}
	inBoth, inOld := version{name: "a", content: file("one")}, version{name: "b", content: file("two")}
	inMoved := version{name: "a", content: file("three")}
	for _, err := range []error{
		old.distrust(inBoth, nothing),
		old.distrust(inOld, nothing),
		moved.distrust(inMoved, nothing),
		moved.MoveFrom(old),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, v := range []version{inBoth, inOld, inMoved} {
		if got := moved.verdictOn(v); got != unreviewed {
			t.Errorf("%q: got %v", v.content.Data, got)
		}
	}
}

// The memory stores hashes of these descriptions. If one changed, a held version with another layout would be new.
func TestWhatRunsIsDescribedAsInStoredKeys(t *testing.T) {
	for _, test := range []struct {
		name    string
		content Copy
		want    string
	}{
		{".mcp.json", file("x"), "----------x"},
		{".husky/a", Copy{Mode: 0o755, Data: []byte("x")}, "---x------x"},
		{".husky/a", Copy{Mode: fs.ModeSymlink | 0o777, Data: []byte("x")}, "{Lrwxrwxrwx [120] {{0 0} 0 0}}"},
		{"package.json", file(`{"lint-staged": {"*": "x"}}`), `map["lint-staged.*":"\"x\""]`},
	} {
		if got := whatRuns(sites.Sites{}.ReadingOf(test.name), test.content); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}
