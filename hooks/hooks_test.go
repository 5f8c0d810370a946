package hooks

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAValueIsFoundWhereverItLies(t *testing.T) {
	finder := newFinder(Secrets(map[string]string{"LONG": "made-up-secret", "SHORT": "made-up"}))
	size := len(finder.buffer)
	for _, before := range []int{0, 1, size - 15, size - 14, size - 13, size - 7, size - 1, size, 2*size - 20} {
		for text, want := range map[string][]string{"made-made-up-secret": {"LONG"}, "made-up-secre": nil} {
			if got, err := finder.find(
				strings.NewReader(strings.Repeat(".", before) + text),
			); err != nil ||
				!slices.Equal(got, want) {
				t.Errorf("%q after %d bytes: got %v, %v", text, before, got, err)
			}
		}
	}
}

func TestUninstallUndoesInstall(t *testing.T) {
	for script, joins := range map[string]bool{
		"#!/bin/sh\nexit 3\n": true, "#!/usr/bin/env bash\nexit 3": true, "#! /bin/sh -e\n": true,
		"#!/usr/bin/env python3\n": false, "#!/bin/sh\r\nexit 3\r\n": false, "\uFEFF#!/bin/sh\n": false,
		"exit 3\n": false, "": false,
	} {
		path := filepath.Join(t.TempDir(), PreCommit)
		if err := os.WriteFile(path, []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
		err := errors.Join(Install(path, "/one"), Install(path, "/two"))
		if Installed(path) != joins || errors.Is(err, ErrForeign) == joins {
			t.Errorf("%q: installed is %v, with %v", script, Installed(path), err)
		}
		err = Uninstall(path)
		if after, _ := os.ReadFile(path); err != nil || string(after) != script {
			t.Errorf("%q became %q: %v", script, after, err)
		}
	}
}

func TestTheProgramsPathStaysText(t *testing.T) {
	dir := t.TempDir()
	hook, program := filepath.Join(dir, PrePush), filepath.Join(dir, `a '$(b)" c`)
	if err := errors.Join(os.Symlink("/bin/echo", program), Install(hook, "/absent", program)); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command(
		"sh",
		hook,
		"origin",
	).CombinedOutput(); err != nil ||
		string(out) != "hooks run pre-push origin\n" {
		t.Errorf("got %q, %v", out, err)
	}
}
