package keys

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func fileVault(t *testing.T, dir, project string, values map[string]string) Vault {
	t.Helper()
	vault := Vault{Dir: dir, Project: project, Prefer: File}
	if err := vault.Set(values); err != nil {
		t.Fatal(err)
	}
	return vault
}

func wantKeys(t *testing.T, vault Vault, want map[string]string) {
	t.Helper()
	if got, err := vault.Load(); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestSetStoresAllOrNothing(t *testing.T) {
	want := map[string]string{"A": " two\nlines $x \"é\" "}
	vault := fileVault(t, t.TempDir(), "p", want)

	for name, value := range map[string]string{
		"ld_preload": "x", "B": "", "C": "\xff", "D": strings.Repeat("x", MaxValue+1), "E F": "x",
	} {
		if vault.Set(map[string]string{"GOOD": "x", name: value}) == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	wantKeys(t, vault, want)
}

func TestMoveReplacesNoKey(t *testing.T) {
	dir := t.TempDir()
	from := fileVault(t, dir, "old", map[string]string{"A": "1", "B": "2"})
	to := fileVault(t, dir, "new", map[string]string{"B": "3"})

	if _, err := to.MoveFrom(from); err == nil {
		t.Error("B was replaced")
	}
	wantKeys(t, from, map[string]string{"A": "1", "B": "2"})
	if err := to.Remove("B"); err != nil {
		t.Fatal(err)
	}
	if _, err := to.MoveFrom(from); err != nil {
		t.Fatal(err)
	}
	wantKeys(t, to, map[string]string{"A": "1", "B": "2"})
	wantKeys(t, from, nil)
}

func TestADamagedStoreIsAnError(t *testing.T) {
	damage := map[string]string{"p.age": "damaged", "identity": "damaged", "p.json": `{"version":2}`}
	for file, content := range damage {
		vault := fileVault(t, t.TempDir(), "p", map[string]string{"A": "1"})
		path := filepath.Join(vault.Dir, file)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := vault.Load()
		if setErr := vault.Set(map[string]string{"B": "2"}); err == nil || setErr == nil {
			t.Errorf("%s: Load gave %v, Set gave %v", file, err, setErr)
		}
		if after, _ := os.ReadFile(path); string(after) != content {
			t.Errorf("%s was overwritten", file)
		}
	}
}

func TestLostKeysAreAnErrorUntilForgotten(t *testing.T) {
	vault := fileVault(t, t.TempDir(), "p", map[string]string{"A": "1"})
	if err := os.Remove(filepath.Join(vault.Dir, "p.age")); err != nil {
		t.Fatal(err)
	}
	if _, err := vault.Load(); !errors.Is(err, ErrLost) {
		t.Errorf("got %v", err)
	}
	if err := vault.Remove("A"); err != nil {
		t.Fatal(err)
	}
	wantKeys(t, vault, nil)
}

// plant gives a project's file the item that an earlier release stored.
func plant(t *testing.T, item []byte) Vault {
	t.Helper()

	vault := Vault{Dir: t.TempDir(), Project: "p"}
	if err := vault.files().set(vault.Project, item); err != nil {
		t.Fatal(err)
	}

	return vault
}

func TestEveryEarlierFormatIsReadAndThenWrittenInTodays(t *testing.T) {
	for item, want := range map[string]Key{
		`{"version":1,"data":{"A":"v"}}`:                              {Value: "v"},
		`{"version":2,"data":{"A":{"value":"v","hosts":["a.test"]}}}`: {Value: "v", Hosts: []string{"a.test"}},
		`{"version":3,"data":{"A":{"value":"","command":"c"}}}`:       {Command: "c"},
	} {
		vault := plant(t, []byte(item))
		if err := vault.Set(map[string]string{"B": "new"}); err != nil {
			t.Fatal(err)
		}

		written, err := vault.files().get(vault.Project)
		if err != nil {
			t.Fatal(err)
		}

		all, version, err := decodeWithVersion(written)
		if err != nil || version != itemVersion || !reflect.DeepEqual(all["A"], want) {
			t.Errorf("%s became %s, %v", item, written, err)
		}
	}
}

func TestKeysThatOutgrowTheLimitInTodaysFormatCanBeRemoved(t *testing.T) {
	many := map[string]Key{}
	for i := range 20_000 {
		many[fmt.Sprint("K", i)] = Key{Value: "0123456789"}
	}

	item, err := encodeAs(valuesVersion, many)
	if err != nil || len(item) > maxItem {
		t.Fatal(len(item), err)
	}
	vault := plant(t, item)

	if vault.Set(map[string]string{"MORE": "x"}) == nil {
		t.Error("one more key was accepted")
	}
	if err := vault.Remove("K1"); err != nil {
		t.Error(err)
	}
}
