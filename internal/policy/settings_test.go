package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestALaterFileReplacesASettingOrAddsToIt(t *testing.T) {
	got := map[string]string{}
	for _, e := range InEffect([]Entry{
		{Setting: "net.mode", Values: []string{"open"}, Origin: "first"},
		{Setting: "files.read", Values: []string{"a"}, Origin: "first"},
		{Setting: "wall", Values: []string{GVisor}, Scope: Global, Origin: "first"},
		{Setting: "net.mode", Values: []string{"none"}, Origin: "last"},
		{Setting: "files.read", Values: []string{"b"}, Origin: "last"},
		{Setting: "wall", Values: []string{Bubblewrap}, Scope: Committed, Origin: "last"},
	}) {
		got[e.Setting] += fmt.Sprint(e.Values, e.Origin)
	}

	for setting, want := range map[string]string{
		"net.mode":    "[none]last",
		"files.read":  "[a]first[b]last",
		"files.write": "[]default",
		"git.push":    "[no]default",
		"wall":        "[gvisor]first",
	} {
		if got[setting] != want {
			t.Errorf("%s is %q, want %q", setting, got[setting], want)
		}
	}
}

// Fetches and Pushes work their defaults out from the network's mode, apart from the table that `config list` shows.
func TestTheShownDefaultsAreTheRealOnes(t *testing.T) {
	for _, mode := range []string{"open", "none"} {
		var shown strings.Builder
		for _, e := range InEffect([]Entry{{Setting: "net.mode", Values: []string{mode}}}) {
			if e.Values != nil {
				fmt.Fprintln(&shown, Line(e.Setting, e.Values...))
			}
		}

		got, gotErr := applied(t, shown.String())
		want, wantErr := applied(t, Line("net.mode", mode))
		if gotErr != nil || wantErr != nil {
			t.Fatal(gotErr, wantErr)
		}

		if describe(got) != describe(want) {
			t.Errorf("with\n%s\ngot  %s\nwant %s", &shown, describe(got), describe(want))
		}
	}

	if p := Default(); !p.Fetches() || p.Pushes() != PushAsk {
		t.Errorf("git.fetch is %v, and git.push is %v", p.Fetches(), p.Pushes())
	}
}

// describe prints the rules that are in effect.
func describe(p Policy) string {
	git := fmt.Sprint(p.Fetches(), p.Pushes())
	p.Profiles = Profiles{}
	p.fetch = nil
	p.push = ""

	return fmt.Sprintf("%+v %s", p, git)
}

// A setting with no line in the question would be approved unseen.
func TestApprovalNamesEverySettingThatAProjectCanChange(t *testing.T) {
	examples := map[string]string{
		"agents": "['aider']", "home": "'shared'", "caches": "'own'", "wall": "'gvisor'", "share": "['gpu']",
		"gate.on_dirty": "'write'", "gate.verify": "'remote'", "files.git": "'read-only'", "env.settings": "'none'",
		"net.mode": "'none'", "net.host_ports": "[80]", "git.push": "'branches'", "env.set.NAME": "'1'",
		"limits.memory": "'1G'", "limits.processes": "64", "limits.time": "'1h'", "programs.NAME": "{}",
	}

	for _, setting := range settings {
		onlyTakesAway := setting.Name == "packages.hide"
		if onlyTakesAway || setting.family() == "machines." {
			continue
		}

		value, found := examples[setting.Name]
		if !found && setting.kind == boolKind {
			value = "true"
		} else if !found {
			value = "['a']"
		}

		lines, err := ProjectConfig{content: setting.Name + " = " + value}.Grants(Default())
		if err != nil || len(lines) == 0 {
			t.Errorf("%s = %s: got %q, %v", setting.Name, value, lines, err)
		}
	}
}

func TestEachFlagHasItsVariable(t *testing.T) {
	for _, setting := range settings {
		if setting.flag == nil {
			continue
		}

		t.Setenv(setting.flag.variable(), setting.Name)
		if got := setting.valuesIn(flagsInVariables()); !slices.Equal(got, []string{setting.Name}) {
			t.Errorf("%s gives %q", setting.flag.variable(), got)
		}
	}
}

func TestAnApprovalIsTheSumOfTheText(t *testing.T) {
	const sumOfABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

	approvals := t.TempDir()
	if err := os.WriteFile(filepath.Join(approvals, sumOfABC), nil, 0o600); err != nil {
		t.Fatal(err)
	}

	for content, want := range map[string]bool{"abc": true, "abc\n": false, "": false} {
		config := ProjectConfig{Exists: content != "", content: content, approvals: approvals}
		if config.Approved() != want {
			t.Errorf("the approval of %q is %v", content, !want)
		}
	}
}
