package keys

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func noHosts(string, Key) []string { return nil }

func TestASharedKeyReachesOnlyThoseThatUseIt(t *testing.T) {
	dir := t.TempDir()
	using, other := fileVault(t, dir, "using", map[string]string{"OWN": "1"}), fileVault(t, dir, "other", map[string]string{"A": "own"})
	if _, missing := errors.AsType[*NotSharedError](using.Use("A")); !missing {
		t.Error("a key that is not shared was used")
	}
	for _, value := range []string{"first", "second"} {
		if err := errors.Join(using.Shared().Set(map[string]string{"A": value, "B": "unused"}), using.Use("A")); err != nil {
			t.Fatal(err)
		}
		holds(t, using, map[string]string{"OWN": "1", "A": value})
	}
	if other.Use("A") == nil {
		t.Error("a project's own key was replaced")
	}
	holds(t, other, map[string]string{"A": "own"})
	if stored, _ := using.Stored(); stored["A"].Value != "" {
		t.Error("the project holds a copy")
	}
	if got := using.Projects(); !slices.Equal(got, []string{"other", "using"}) {
		t.Errorf("the projects are %q", got)
	}
	if err := using.Shared().Remove("A"); err != nil {
		t.Fatal(err)
	}
	if _, err := using.Load(); err == nil || !strings.Contains(err.Error(), "called A") {
		t.Errorf("without the shared key: %v", err)
	}
}

func TestAnOwnKeyKeepsTheSealOfTheSharedOneThatItReplaces(t *testing.T) {
	vault, hosts := Vault{Dir: t.TempDir(), Project: "p", Prefer: File}, []string{"a.test"}
	_, err := vault.Shared().SetSealed(map[string]string{"A": "shared-value"}, func(string, Key) []string { return hosts })
	if err := errors.Join(err, vault.Use("A")); err != nil {
		t.Fatal(err)
	}
	set, err := vault.SetSealed(map[string]string{"A": "its-own-value"}, func(_ string, old Key) []string { return old.Hosts })
	if err != nil || !slices.Equal(set["A"].Hosts, hosts) {
		t.Errorf("got %v, %v", set["A"].Hosts, err)
	}
	holds(t, vault.Shared(), map[string]string{"A": "shared-value"})
}

func TestWhatACommandPrints(t *testing.T) {
	for output, want := range map[string]string{"v": "v", "v\r\n": "v", "a\nb\n": "a\nb", "": "", "\n": "", "\xff": ""} {
		if key, err := (Key{}).Fetched("A", output); (err != nil) != (want == "") || err == nil && key.Value != want {
			t.Errorf("%q gave %q, %v", output, key.Value, err)
		}
	}
	if _, err := (Key{Hosts: []string{"a.test"}}).Fetched("A", "short"); err == nil {
		t.Error("a value that cannot be sealed was taken")
	}
}

// An older boxenv must refuse what it would take for an empty key, and still read the rest.
func TestTheFormatIsTheOldestThatHoldsTheKeys(t *testing.T) {
	for version, key := range map[string]Key{"1": {Value: "v"}, "2": {Value: "v", Hosts: []string{"a.test"}}, "3": {Command: "c"}} {
		item, _ := encode(map[string]Key{"A": key})
		got, err := decode(item)
		if !strings.Contains(strings.ReplaceAll(string(item), " ", ""), `"version":`+version) || err != nil || got["A"].Command != key.Command {
			t.Errorf("format %s: %s, %v", version, item, err)
		}
	}
}

func TestOnlyTheLatestDigestsAreKept(t *testing.T) {
	vault := Vault{Dir: t.TempDir(), Project: "p", Prefer: File}
	_, err := vault.SetCommand("A", "echo", noHosts)
	for digest := range strings.SplitSeq("0123456789", "") {
		err = errors.Join(err, vault.NotePrinted("A", digest))
	}
	if all, _ := vault.Keys(); err != nil || strings.Join(all["A"].Printed, "") != "23456789" {
		t.Errorf("got %q, %v", all["A"].Printed, err)
	}
	holds(t, vault, nil)
}
