package keys

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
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

func holds(t *testing.T, vault Vault, want map[string]string) {
	t.Helper()
	if got, err := vault.Load(); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestSetStoresAllOrNothing(t *testing.T) {
	want := map[string]string{"A": " two\nlines $x \"é\" "}
	vault := fileVault(t, t.TempDir(), "p", want)
	for name, value := range map[string]string{"ld_preload": "x", "B": "", "C": "\xff", "D": strings.Repeat("x", MaxValue+1), "E F": "x"} {
		if vault.Set(map[string]string{"GOOD": "x", name: value}) == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	holds(t, vault, want)
}

func TestMoveReplacesNoKey(t *testing.T) {
	dir := t.TempDir()
	from, to := fileVault(t, dir, "old", map[string]string{"A": "1", "B": "2"}), fileVault(t, dir, "new", map[string]string{"B": "3"})
	if _, err := to.MoveFrom(from); err == nil {
		t.Error("B was replaced")
	}
	holds(t, from, map[string]string{"A": "1", "B": "2"})
	if err := to.Remove("B"); err != nil {
		t.Fatal(err)
	}
	if _, err := to.MoveFrom(from); err != nil {
		t.Fatal(err)
	}
	holds(t, to, map[string]string{"A": "1", "B": "2"})
	holds(t, from, nil)
}

func TestADamagedStoreIsAnError(t *testing.T) {
	for file, content := range map[string]string{"p.age": "damaged", "identity": "damaged", "p.json": `{"version":2}`} {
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
	holds(t, vault, nil)
}
