package policy

import "testing"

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
