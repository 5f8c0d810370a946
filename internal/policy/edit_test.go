package policy

import (
	"slices"
	"testing"
)

func TestEditsKeepComments(t *testing.T) {
	change := func(text Text) Text {
		return text.Remove("net.deny", "a.test").Add("net.allow", "a.test").Set("net.mode", "public")
	}
	for before, want := range map[Text]Text{
		"":                                  "[net]\nmode = \"public\"\nallow = [\"a.test\"]\n",
		"# mine\nhome = 'shared'":           "# mine\nhome = 'shared'\n\n[net]\nmode = \"public\"\nallow = [\"a.test\"]\n",
		"net.mode = 'none' # why\n[gate]\n": "net.allow = [\"a.test\"]\nnet.mode = \"public\" # why\n[gate]\n",
		"[net] # here\nmode='none'\nallow = [\n  'b.test', # b\n]\ndeny = ['a.test', 'c.test']\n": "[net] # here\nmode=\"public\"\n" +
			"allow = [\n  \"a.test\",\n  'b.test', # b\n]\ndeny = ['c.test']\n",
		"[net]\nmode = 'public'\nallow = ['a.test']\n": "[net]\nmode = \"public\"\nallow = ['a.test']\n",
	} {
		if got, err := before.edited("file", change); err != nil || got != want {
			t.Errorf("%q became %q, %v", before, got, err)
		}
	}
	if got, err := Text("net = { ask = true }\n").edited("file", change); err == nil {
		t.Errorf("an inline table became %q", got)
	}
}

// FuzzEdit checks that an edit of a valid config is refused or has its effect.
func FuzzEdit(f *testing.F) {
	f.Add("[files] # mine\nread = [\n 'a', # why\n]\n[limits]\nmemory = '1G'\ntime = '1h'", "~/b \"c\"")
	f.Add("files.read = []\nnet = {mode = 'none'}", "a")
	f.Fuzz(func(t *testing.T, config, path string) {
		after, err := Text(config).edited("file", func(text Text) Text {
			return text.Remove("files.read", "a").Add("files.read", path).Set("gate.verify", "remote")
		})
		if err != nil {
			return
		}
		if got, err := parse[file](string(after)); err != nil || !slices.Contains(got.Files.Read, path) || *got.Gate.Verify != "remote" {
			t.Errorf("%q became %q: %v", config, after, err)
		}
	})
}
