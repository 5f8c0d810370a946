package session

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"boxenv/internal/base/ui"
	"boxenv/internal/gate"
	"boxenv/internal/history"
	"boxenv/internal/policy"
)

// script is a user who gives these answers in turn.
type script struct {
	answers string
	shown   strings.Builder
}

func (s *script) Show(kind ui.Kind, line string) { s.shown.WriteString(ui.Format(kind, line) + "\n") }

func (s *script) Attended() bool { return true }

func (s *script) Ask(string, string) (answer byte, _ error) {
	if s.answers == "" {
		return 0, ui.ErrInterrupted
	}
	answer, s.answers = s.answers[0], s.answers[1:]
	return answer, nil
}

// The box is a real one, with no network. Its first process is this test's program.
func TestARunAndItsUndoThroughAConsole(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "BOXENV_ON_DIRTY"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	t.Setenv("PATH", "/usr/bin:/bin")
	root := filepath.Join(home, "app")
	if out, err := exec.Command("sh", "-ec", `git init -q "$1"; echo unsaved >"$1/file"`, "sh", root).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	run := func(access gate.Access) func(*Session) error {
		return func(s *Session) error {
			result, err := s.Run(t.Context(), Request{Flags: policy.Flags{Net: "none"}, Command: []string{"rm", "file"}})
			if result.Access != access {
				t.Errorf("the run was %q, want %q", result.Access, access)
			}
			return err
		}
	}
	undo := func(s *Session) error {
		h, err := s.OpenHistory(t.Context())
		if err != nil {
			return err
		}
		return h.Undo(t.Context(), history.UndoRequest{})
	}
	for _, step := range []struct {
		answers string
		do      func(*Session) error
		shows   string
		kept    bool
	}{
		{"", run(gate.Refuse), "you chose to quit", true},
		{"r", run(gate.ReadOnly), "read-only (1 file is not committed)", true},
		{"w", run(gate.Write), "this run changed 1 file (1 deleted)", false},
		{"n", undo, "  deleted   file\nnothing was done", false},
		{"y", undo, "took back the changes", true},
	} {
		user := &script{answers: step.answers}
		s, err := New(user, root)
		if err != nil {
			t.Fatal(err)
		}
		s.Warn(step.do(s))
		if _, err := os.Stat(root + "/file"); (err == nil) != step.kept || !strings.Contains(user.shown.String(), step.shows) {
			t.Fatalf("answering %q: %v, after\n%s", step.answers, err, &user.shown)
		}
	}
}
