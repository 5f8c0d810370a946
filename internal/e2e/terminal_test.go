package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// terminal COMMAND... starts a command in tmux, 120 columns by 40 lines, in place of any earlier one.
func cmdTerminal(ts *testscript.TestScript, _ bool, args []string) {
	stop := func() { _ = command(ts, "tmux", "kill-server").Run() }
	stop()
	// A server that is ending still accepts clients, and drops them. Without its socket, tmux starts another.
	ts.Check(os.RemoveAll(filepath.Join(ts.Getenv("TMUX_TMPDIR"), "tmux-"+strconv.Itoa(os.Getuid()))))
	ts.Defer(stop)
	ts.Check(ts.Exec("tmux", append([]string{"-u", "-f", "/dev/null", "new-session", "-d", "-x", "120", "-y", "40",
		"--"}, args...)...))
}

func tmux(ts *testscript.TestScript, args ...string) string {
	out, err := command(ts, "tmux", args...).CombinedOutput()
	if err != nil {
		ts.Fatalf("tmux %v: %v: %s", args, err, out)
	}
	return string(out)
}

// type TEXT types a line.
func cmdType(ts *testscript.TestScript, _ bool, args []string) {
	tmux(ts, "send-keys", "-l", "--", strings.Join(args, " "))
	time.Sleep(300 * time.Millisecond) // The agents take an Enter that comes sooner for part of a paste.
	tmux(ts, "send-keys", "Enter")
}

// press KEY... presses keys, by tmux's names for them.
func cmdPress(ts *testscript.TestScript, _ bool, args []string) {
	tmux(ts, append([]string{"send-keys"}, args...)...)
}

// wipe empties the screen before it returns. A typed `clear` would let the next `screen` match old text.
func cmdWipe(ts *testscript.TestScript, _ bool, _ []string) { tmux(ts, "send-keys", "-R") }

// screen PATTERN waits until the terminal shows a match, or with !, none.
func cmdScreen(ts *testscript.TestScript, neg bool, args []string) {
	eventually(ts, neg, args[0], func() string { return tmux(ts, "capture-pane", "-p", "-J") })
}
