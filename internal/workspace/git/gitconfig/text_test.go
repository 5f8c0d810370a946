package gitconfig

import "testing"

func TestReplaceKeepsTheRest(t *testing.T) {
	const (
		before = "# mine\n[alias]\n\tx = !a\n[core]\n\tEditor = b\n\tbare = false\n[remote \"O\"]\n\turl = new"
		want   = "# mine\n[core]\n\tbare = false\n[remote \"O\"]\n\turl = \"old\"\n"
	)

	wanted := Config{{Key: "remote.O.url", Value: "old"}, {Key: "user.name", Value: "c"}}
	got := wanted.Replace([]byte(before), []string{"alias.x", "core.editor", "remote.O.url"})
	if string(got) != want {
		t.Errorf("got %q", got)
	}
}

func TestReplaceKeepsASettingsPlace(t *testing.T) {
	const (
		before = "[user]\n\tname = a\n[include]\n\tpath = b\n"
		want   = "[user]\n\tname = \"c\"\n\temail = \"d\"\n[include]\n\tpath = b\n[gc]\n\tauto = \"0\"\n"
	)

	wanted := Config{{Key: "user.name", Value: "c"}, {Key: "user.email", Value: "d"}, {Key: "gc.auto", Value: "0"}}
	got := wanted.Replace([]byte(before), []string{"user.name", "user.email", "gc.auto"})
	if string(got) != want {
		t.Errorf("got %q", got)
	}
}
