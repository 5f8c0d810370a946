package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// These tests check the built program against testdata/released/*-program.txt, whose header explains the lines.

// promise is one line of such a list.
type promise struct {
	name   string
	shape  string // a type, or the words of a call, program or variable
	values []string
}

// promises returns the lines of one kind, from every release.
func promises(t *testing.T, kind string) []promise {
	t.Helper()
	once(t)
	var found []promise
	kinds := []string{"command", "flag", "call", "program", "variable", "config", "machine", "agent", "site", "json"}
	for _, file := range must(filepath.Glob(kit + "/testdata/released/*-program.txt")) {
		for line := range strings.SplitSeq(string(must(os.ReadFile(file))), "\n") {
			columns := append(regexp.MustCompile(`  +`).Split(line, -1), "", "")
			switch {
			case line == "" || line[0] == '#':
			case !slices.Contains(kinds, columns[0]) || columns[1] == "" || len(columns) > 6:
				t.Fatalf("%s: cannot read %q", file, line)
			case columns[0] == kind:
				found = append(found, promise{columns[1], columns[2], strings.Fields(columns[3])})
			}
		}
	}
	if len(found) == 0 {
		t.Fatalf("testdata/released lists no %s", kind)
	}
	return found
}

// callIn runs boxenv in the project that prelude has made in a home.
func callIn(home string, args ...string) (string, error) {
	cmd := exec.Command("boxenv", args...)
	cmd.Dir, cmd.Env = home+"/app", []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestReleasedCommands(t *testing.T) {
	t.Parallel()
	commands := promises(t, "command")
	home, _ := shell(t, prelude)
	exists := func(name string) bool {
		out, _ := callIn(home, strings.Fields("help "+name)...)
		return regexp.MustCompile(`Usage:\n  boxenv ` + name + `\s`).MatchString(out)
	}
	for _, p := range commands {
		if !exists(p.name) {
			t.Errorf("the command `%s` is gone", p.name)
		}
		if exists(p.name + "x") {
			t.Errorf("the misspelt command `%sx` exists too", p.name)
		}
	}
}

// flagShapes say what may follow a flag of each type, and what may not. No two types agree on all of it.
var flagShapes = map[string]struct{ takes, refuses []string }{
	"bool":     {[]string{"", "=false"}, []string{"=word"}},
	"[string]": {[]string{"", "=word"}, nil},
	"string":   {[]string{" word", `="`}, []string{""}},
	"strings":  {[]string{" a,b"}, []string{"", `="`}}, // A list is read as CSV.
	"uint":     {[]string{" 65536"}, []string{"", "=-1"}},
	"uint16":   {[]string{" 65535"}, []string{"", "=-1", "=65536"}},
}

// TestReleasedFlags adds --help, with which flags are parsed, hidden or not, and the command does not run.
func TestReleasedFlags(t *testing.T) {
	t.Parallel()
	flags := promises(t, "flag")
	home, _ := shell(t, prelude)
	for _, p := range flags {
		command, long, _ := strings.Cut(p.name, " --")
		call := func(flag string) (string, error) { return callIn(home, strings.Fields(command+" --help "+flag)...) }
		expect := func(accepted bool, flag string) {
			if out, err := call(flag); accepted && err != nil {
				t.Errorf("`%s` is no longer a %s flag: %q gives %s", p.name, p.shape, flag, out)
			} else if !accepted && err == nil {
				t.Errorf("`%s` is no longer a %s flag: %q is accepted", p.name, p.shape, flag)
			}
		}
		shape, ok := flagShapes[p.shape]
		if !ok {
			t.Fatalf("`%s` has the unknown type %q", p.name, p.shape)
		}
		for _, value := range shape.takes {
			expect(true, "--"+long+value)
		}
		for _, value := range shape.refuses {
			expect(false, "--"+long+value)
		}
		expect(false, "--"+long+"x"+shape.takes[0])
		for _, short := range p.values {
			if help, _ := call(short + shape.takes[0]); !strings.Contains(help, " "+short+", --"+long+" ") {
				t.Errorf("%s is no longer short for `%s`", short, p.name)
			}
		}
	}
}

const (
	byFlag     = `boxed() { boxenv $name "$word" -- "$@"; }; `
	byVariable = `boxed() { env "$name=$word" boxenv run -- "$@"; }; `
	netEffect  = `boxed true; boxenv log | grep -q "network $word"`
	wallEffect = `PATH=` + kit + `/tools/runsc:$PATH; boxed sh -c 'dmesg || true' >~/out
		if [ "$word" = gvisor ]; then grep -q gVisor ~/out; else not grep gVisor ~/out; fi`
	gateEffect = `boxed true; touch unsaved
		case $word in
		refuse) not boxed true ;;
		write) boxed touch made; test -e made ;;
		draft) boxed touch made; test ! -e made; boxenv draft diff | grep -q made ;;
		*) boxed sh -c '! touch made' ;;
		esac`
)

// effects are scripts that succeed if the call, program or variable $name does its job when given $word.
var effects = map[string]string{
	"direnv":     `test -x "$(boxenv $name)/claude"`,
	"hook":       `boxenv $name "$word" | grep -q 'hook check'`,
	"hook check": `echo "alias claude='/opt/claude'" | boxenv $name 2>&1 | grep -q 'WITHOUT a box'`,
	"hooks run":  `boxenv $name "$word" origin </dev/null 2>~/said >&2; test ! -s ~/said`,
	"draft exec": `boxenv run --draft=kept -- sh -c 'echo drafted >new'; boxenv $name kept cat new | grep -qx drafted`,
	"init --net": `boxenv $name "$word"; boxenv status | grep -q "^network *$word"`,

	"run --net":      byFlag + netEffect,
	"run --on-dirty": byFlag + gateEffect,
	"run --wall":     byFlag + wallEffect,

	"git-remote-boxenv": `boxenv run -- sh -c "command -v /run/boxenv/bin/$name && git ls-remote origin" | grep -q main`,

	"boxenv-wrap": `boxenv init; ln -s "$(command -v boxenv)" ~/$name; ~/$name /bin/sh -c 'test "$BOXENV"'`,
	"xdg-open": `BROWSER=true boxenv run -- /run/boxenv/bin/$name http://login.test/
		boxenv log | grep -q 'browser *login.test'`,
	"boxenv-tunnel": `not boxenv run --net allowlist -- /run/boxenv/bin/$name ssh.test 22
		boxenv log | grep -q 'refused *ssh.test:22'`,

	"BOXENV":          `test "$(boxenv run -- printenv $name)" = "$word"`,
	"BOXENV_NET":      byVariable + netEffect,
	"BOXENV_ON_DIRTY": byVariable + gateEffect,
	"BOXENV_WALL":     byVariable + wallEffect,
	"BOXENV_READ":     `mkdir ~/a ~/b; touch ~/{a,b}/file; env $name=$HOME/a:$HOME/b boxenv run -- cat ~/{a,b}/file`,
	"BOXENV_WRITE":    `mkdir ~/a ~/b; env $name=$HOME/a:$HOME/b boxenv run -- touch ~/{a,b}/file; cat ~/{a,b}/file`,
	"BOXENV_PORT": `listen tcp 127.0.0.1:0 ~/address & trap "kill $!" EXIT; until test -s ~/address; do sleep 0.02; done
		env $name=$(cut -d: -f2 ~/address) boxenv run --net allowlist -- $(command -v dial) tcp $(<~/address)`,
	"BOXENV_ON": byVariable + `mkdir ~/far; boxenv config set --global machines.lab.connect -- env HOME=$HOME/far
		boxed touch made; test -d ~/far/.local/state/boxenv/far`,
	"BOXENV_DRAFT": `boxenv init; export $name=kept
		boxenv run -- touch by-run; boxenv wrap /bin/sh -c 'rm by-run && touch by-wrap'
		test ! -e by-wrap; boxenv draft diff kept | grep -q by-wrap`,
	// There is no keyring here, so asking for it has to fail.
	"BOXENV_KEYSTORE": `store() { echo made-up-secret | env "$name=$word" boxenv keys set TOKEN; }
		if [ "$word" = keyring ]; then not store 2>~/said; grep -q 'no Secret Service' ~/said
		else store; boxenv status | grep -q 'TOKEN (file)'; fi`,
}

func TestReleasedEffects(t *testing.T) {
	t.Parallel()
	for _, p := range slices.Concat(promises(t, "call"), promises(t, "program"), promises(t, "variable")) {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			if effects[p.name] == "" {
				t.Fatal("it has no script in effects")
			}
			expect := func(works bool, name, word string) {
				script := prelude + fmt.Sprintf("name=%q word=%q\n", name, word) + effects[p.name]
				if out, err := prepare(t, script).CombinedOutput(); works && err != nil {
					t.Errorf("`%s %s` has lost its effect: %s", name, word, out)
				} else if !works && err == nil {
					t.Errorf("the misspelt `%s %s` works too", name, word)
				}
			}
			// Splitting gives one empty word to a name that takes none.
			words := strings.Split(p.shape, " ")
			for _, word := range words {
				expect(true, p.name, word)
			}
			last := words[len(words)-1]
			expect(false, p.name+"x", last)
			if last != "" {
				expect(false, p.name, last+"x")
			}
		})
	}
}

func TestReleasedSettings(t *testing.T) {
	t.Parallel()
	plain := func(key, value string) string { return key + " = " + value + "\n" }
	for _, file := range []struct {
		kind, path string
		write      func(key, value string) string
	}{
		{"config", ".config/boxenv/config.toml", plain},
		{"config", "app/.boxenv.toml", plain},
		{"agent", ".config/boxenv/agents.toml", agentProfile},
		{"machine", ".config/boxenv/config.toml", machineTable},
		{"site", ".config/boxenv/sites.toml", siteFile},
	} {
		t.Run(file.kind+" in "+filepath.Base(file.path), func(t *testing.T) {
			t.Parallel()
			keys := promises(t, file.kind)
			home, _ := shell(t, prelude+`mkdir -p ~/.config/boxenv`)
			for _, p := range keys {
				// `allow` reads all these files, and asks nothing of the host.
				expect := func(accepted bool, key, value string) {
					if p.shape == "list" || p.shape == "words" {
						value = "[" + value + "]"
					}
					content := []byte(file.write(key, value))
					if err := os.WriteFile(filepath.Join(home, file.path), content, 0o644); err != nil {
						t.Fatal(err)
					}
					if out, err := callIn(home, "allow", "--yes"); accepted && err != nil {
						t.Errorf("%s = %s is no longer accepted: %s", key, value, out)
					} else if !accepted && err == nil {
						t.Errorf("the mistake %s = %s is accepted", key, value)
					}
				}
				for _, value := range p.values {
					expect(true, p.name, value)
				}
				expect(false, p.name+"x", p.values[0])
				wrong := "2001-02-03" // No setting takes a date.
				if p.shape == "word" || p.shape == "words" {
					wrong = strings.TrimSuffix(p.values[0], `"`) + `x"`
				}
				expect(false, p.name, wrong)
			}
		})
	}
}

// agentProfile writes one key, along with those that a profile cannot do without.
func agentProfile(key, value string) string {
	return tomlTable("mine", key, value, map[string]string{
		"dir": `"~/.mine"`, "documents[].file": `"settings.json"`,
		"login.file": `"login.json"`, "login.tokens": `["token"]`, "login.newest": `"time"`,
		"providers[].when": `["MINE_OTHER"]`, "providers[].url": `"MINE_URL"`, "uses[].as": `"path"`,
		"uses[].at": `["file"]`,
	})
}

func machineTable(key, value string) string {
	return tomlTable("machines.lab", key, value, map[string]string{"connect": `["ssh", "lab"]`})
}

func siteFile(key, value string) string {
	return tomlTable("", key, value, map[string]string{"readings[].files": `[".mytool/*"]`})
}

// tomlTable writes a key and the other keys under a table's name. LIST[].KEY is a key of that list's one entry.
func tomlTable(name, key, value string, keys map[string]string) string {
	keys[key] = value
	text, prefix := "", ""
	if name != "" {
		text, prefix = "["+name+"]\n", name+"."
	}
	lists := map[string]string{}
	for key, value := range keys {
		if list, inner, ok := strings.Cut(key, "[]."); ok {
			lists[list] += inner + " = " + value + "\n"
		} else {
			text += key + " = " + value + "\n"
		}
	}
	for list, entry := range lists {
		text += "[[" + prefix + list + "]]\n" + entry
	}
	return text
}
