package configedit

import (
	"slices"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"boxenv/internal/policy"
)

func TestAnEditChangesOnlyWhatWasAsked(t *testing.T) {
	add := func(t Text) Text { return t.Add("net.allow", "a.test") }
	set := func(t Text) Text { return t.Set("net.mode", "public") }
	drop := func(t Text) Text { return t.Remove("net.allow", "a.test") }
	setHome := func(t Text) Text { return t.Set("home", "shared") }
	setVariable := func(t Text) Text { return t.Set("env.set.A", "x\"\n") }

	for _, c := range []struct {
		change        func(Text) Text
		before, after Text
	}{
		{set, "", "[net]\nmode = \"public\"\n"},
		{set, "# mine\nhome = 'shared'\n", "# mine\nhome = 'shared'\n\n[net]\nmode = \"public\"\n"},
		{set, "net.mode = 'none' # why\n[gate]\n", "net.mode = \"public\" # why\n[gate]\n"},
		{set, "[Net] # here\r\nask = true\r\n", "[Net] # here\r\nask = true\r\nmode = \"public\"\r\n"},
		{set, "net = { ask = true }\n", "net = { ask = true, mode = \"public\" }\n"},
		{add, "[net]\nallow = ['a.test']\n", "[net]\nallow = ['a.test']\n"},
		{add, "[net]\nallow = ['b.test'] # b\n", "[net]\nallow = ['b.test', \"a.test\"] # b\n"},
		{add, "[net]\nallow = [\n  'b.test', # b\n]\n", "[net]\nallow = [\n  'b.test', # b\n  \"a.test\",\n]\n"},
		{add, "[net]\nallow = [\n  'b.test' # b\n]\n", "[net]\nallow = [\n  'b.test', # b\n  \"a.test\"\n]\n"},
		{drop, "[net]\nallow = ['a.test', 'c.test']\n", "[net]\nallow = ['c.test']\n"},
		{drop, "# top\n[net]\n# why\nallow = ['a.test']\n", "# top\n[net]\n# why\n"},
		{setHome, "# of net\n[net]\n", "home = \"shared\"\n# of net\n[net]\n"},
		{setVariable, "", "[env.set]\nA = \"x\\\"\\u000a\"\n"},
	} {
		if got := c.change(c.before); got != c.after {
			t.Errorf("%q became %q, want %q", c.before, got, c.after)
		}
	}
}

func TestRemovingUndoesAdding(t *testing.T) {
	for _, before := range []Text{
		"", "# only this\n", "home = 'shared'", "[files] # mine\nwrite = ['w']\n\n[net]\n",
		"[files]\r\nread = ['a'] # why\r\n",
		"[files]\nread = [\n  'a', # why\n]\n", "files.read = ['a']\n", "files = { write = [] }\n",
	} {
		added := before.Add("files.read", "b")
		if items, _ := added.Items("files.read"); !slices.Contains(items, "b") {
			t.Errorf("%q became %q", before, added)
		}
		if got := added.Remove("files.read", "b"); got != before {
			t.Errorf("%q became %q, and then %q", before, added, got)
		}
	}
}

// FuzzEdit checks that an edit of a valid config has its effect, or leaves something that Edit refuses.
func FuzzEdit(f *testing.F) {
	f.Add("[files] # mine\nread = [\n 'a', # why\n]\n[limits]\nmemory = '1G'\ntime = '1h'", "~/b \"c\"")
	f.Add("files.read = []\nnet = {mode = 'none'}", "a")
	f.Fuzz(func(t *testing.T, config, path string) {
		if policy.CheckConfig(config) != nil {
			return
		}

		after := Text(config).Remove("files.read", "a").Add("files.read", path).Set("gate.verify", "remote")
		if policy.CheckSyntax(string(after)) != nil {
			return
		}

		var got struct {
			Files struct{ Read []string }
			Gate  struct{ Verify string }
		}
		err := toml.Unmarshal([]byte(after), &got)
		if err != nil || !slices.Contains(got.Files.Read, path) || got.Gate.Verify != "remote" {
			t.Errorf("%q became %q: %v", config, after, err)
		}
	})
}
