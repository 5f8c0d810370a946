package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

const gitconfig = `[user]
	name = Tester
	email = tester@example.com
[init]
	defaultBranch = main
[protocol "file"]
	allow = always
`

// makeProject is a shell function that makes a clean, pushed project and enters it.
const makeProject = `project() {
	git init -q --bare "$HOME/remotes/$1.git"
	git init -q "$HOME/$1"
	cd "$HOME/$1"
	echo hello >file.txt
	git add -A
	git commit -qm 'First commit'
	git remote add origin "$HOME/remotes/$1.git"
	git push -qu origin main
}
`

// TestScripts runs the scenarios. Root runs only those that are about root.
func TestScripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/script/*.txtar")
	if os.Getuid() == 0 {
		files = []string{"testdata/script/canaries.txtar", "testdata/script/controls.txtar"}
	}
	testscript.Run(t, testscript.Params{
		Files: files, WorkdirRoot: workRoot(t), Setup: setup, RequireExplicitExec: true,
		Condition: func(name string) (bool, error) {
			return map[string]bool{"account": hasAccount(), "slow": *slow}[name], nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"project": cmdProject, "exits": cmdExits, "await": cmdAwait, "keyring": cmdKeyring,
			"site": cmdSite, "once": cmdOnce, "page": cmdPage, "provider": cmdProvider, "login": cmdLogin,
			"expire":   cmdExpire,
			"terminal": cmdTerminal, "type": cmdType, "press": cmdPress, "wipe": cmdWipe, "screen": cmdScreen,
		},
	})
}

// workRoot is under /home, because Codex will not keep its files under /tmp.
func workRoot(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/home", "") //nolint:usetesting // See above.
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func setup(env *testscript.Env) error {
	home := filepath.Join(env.WorkDir, "home")
	env.Values["t"] = env.T()
	env.Vars = append(env.Vars, "HOME="+home, "USER=tester", "SHELL=/bin/bash", "LANG=C.UTF-8", "DIRENV_LOG_FORMAT=",
		"TMUX_TMPDIR="+env.WorkDir, "KIT="+kit)
	if err := os.MkdirAll(home, 0o755); err != nil {
		return err
	}
	own, _ := os.ReadFile(filepath.Join(home, ".gitconfig"))
	return os.WriteFile(filepath.Join(home, ".gitconfig"), append([]byte(gitconfig), own...), 0o644)
}

// once is for a slow scenario that does not depend on bubblewrap's version.
func cmdOnce(ts *testscript.TestScript, _ bool, _ []string) {
	if os.Getenv(repeatVar) != "" {
		if t, ok := ts.Value("t").(testscript.T); ok {
			t.Skip("it has run with another bubblewrap")
		}
	}
}

// project NAME commits and pushes $HOME/NAME, and changes to it.
func cmdProject(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec("sh", "-ec", makeProject+`project "$1"`, "sh", args[0]))
	ts.Check(ts.Chdir(filepath.Join(ts.Getenv("HOME"), args[0])))
}

// exits STATUS COMMAND... is exec, for a command that must end with that status.
func cmdExits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// await PATTERN FILE waits until the file matches.
func cmdAwait(ts *testscript.TestScript, neg bool, args []string) {
	eventually(ts, neg, args[0], func() string {
		data, _ := os.ReadFile(ts.MkAbs(args[1]))
		return string(data)
	})
}

// eventually waits until read returns a match of pattern, or with neg, none.
func eventually(ts *testscript.TestScript, neg bool, pattern string, read func() string) {
	wanted := regexp.MustCompile("(?m)" + pattern)
	deadline := time.Now().Add(40 * time.Second)
	for ; wanted.MatchString(read()) == neg; time.Sleep(30 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting on %q; last saw:\n%s", pattern, strings.TrimSpace(read()))
		}
	}
}

// command is exec.Command with the script's home, for programs that outlive one line of it.
func command(ts *testscript.TestScript, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = ts.MkAbs(".")
	for _, variable := range []string{"HOME", "PATH", "LANG", "TMUX_TMPDIR", "DBUS_SESSION_BUS_ADDRESS"} {
		cmd.Env = append(cmd.Env, variable+"="+ts.Getenv(variable))
	}
	return cmd
}
