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
	using := fileVault(t, dir, "using", map[string]string{"OWN": "1"})
	other := fileVault(t, dir, "other", map[string]string{"A": "own"})

	if _, missing := errors.AsType[*NotSharedError](using.Use("A")); !missing {
		t.Error("a key that is not shared was used")
	}
	for _, value := range []string{"first", "second"} {
		if err := using.Shared().Set(map[string]string{"A": value, "B": "unused"}); err != nil {
			t.Fatal(err)
		}
		if err := using.Use("A"); err != nil {
			t.Fatal(err)
		}
		wantKeys(t, using, map[string]string{"OWN": "1", "A": value})
	}
	if other.Use("A") == nil {
		t.Error("a project's own key was replaced")
	}
	wantKeys(t, other, map[string]string{"A": "own"})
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
	vault := Vault{Dir: t.TempDir(), Project: "p", Prefer: File}
	hosts := []string{"a.test"}
	seal := func(string, Key) []string { return hosts }
	keepSeal := func(_ string, old Key) []string { return old.Hosts }

	if _, err := vault.Shared().SetSealed(map[string]string{"A": "shared-value"}, seal); err != nil {
		t.Fatal(err)
	}
	if err := vault.Use("A"); err != nil {
		t.Fatal(err)
	}

	set, err := vault.SetSealed(map[string]string{"A": "its-own-value"}, keepSeal)
	if err != nil || !slices.Equal(set["A"].Hosts, hosts) {
		t.Errorf("got %v, %v", set["A"].Hosts, err)
	}
	wantKeys(t, vault.Shared(), map[string]string{"A": "shared-value"})
}

func TestWhatACommandPrints(t *testing.T) {
	values := map[string]string{"v": "v", "v\r\n": "v", "a\nb\n": "a\nb", "": "", "\n": "", "\xff": ""}
	for output, want := range values {
		key, err := Key{}.Fetched("A", output)
		if (err != nil) != (want == "") || err == nil && key.Value != want {
			t.Errorf("%q gave %q, %v", output, key.Value, err)
		}
	}
	if _, err := (Key{Hosts: []string{"a.test"}}).Fetched("A", "short"); err == nil {
		t.Error("a value that cannot be sealed was taken")
	}
}

func TestOnlyTheLatestDigestsAreKept(t *testing.T) {
	vault := Vault{Dir: t.TempDir(), Project: "p", Prefer: File}
	if _, err := vault.SetCommand("A", "echo", noHosts); err != nil {
		t.Fatal(err)
	}
	for digest := range strings.SplitSeq("0123456789", "") {
		if err := vault.NotePrinted("A", digest); err != nil {
			t.Fatal(err)
		}
	}

	if all, err := vault.Keys(); err != nil || strings.Join(all["A"].Printed, "") != "23456789" {
		t.Errorf("got %q, %v", all["A"].Printed, err)
	}
	wantKeys(t, vault, nil)
}
