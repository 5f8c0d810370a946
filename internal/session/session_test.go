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
	"boxenv/internal/plan"
	"boxenv/internal/policy"
)

// script is a user who gives these answers in turn, and then walks away.
type script struct {
	answers string
	shown   strings.Builder
}

func (s *script) Show(kind ui.Kind, line string) { s.shown.WriteString(ui.Format(kind, line) + "\n") }

func (s *script) Attended() bool { return true }

func (s *script) Ask(string, string) (byte, error) {
	if s.answers == "" {
		return 0, ui.ErrInterrupted
	}
	answer := s.answers[0]
	s.answers = s.answers[1:]
	return answer, nil
}

// newProject returns the root of a repository in a new home, with one file that is not committed.
func newProject(t *testing.T) string {
	home := t.TempDir()
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "BOXENV_ON_DIRTY"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	t.Setenv("PATH", "/usr/bin:/bin")

	root := filepath.Join(home, "app")
	create := exec.Command("sh", "-ec", `git init -q "$1"; echo unsaved >"$1/file"`, "sh", root)
	if out, err := create.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return root
}

// The box is a real one, with no network. Its first process is this test's program.
func TestARunAndItsUndoThroughAConsole(t *testing.T) {
	root := newProject(t)
	run := func(access gate.Access) func(*Session) error {
		return func(s *Session) error {
			request := Request{Flags: policy.Flags{Net: "none"}, Command: []string{"rm", "file"}}
			result, err := s.Run(t.Context(), request)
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

		_, err = os.Stat(root + "/file")
		isKept := err == nil
		if isKept != step.kept || !strings.Contains(user.shown.String(), step.shows) {
			t.Fatalf("answering %q: %v, after\n%s", step.answers, err, &user.shown)
		}
	}
}

func TestAPlainBoxCannotWriteTheProject(t *testing.T) {
	root := newProject(t)
	s, err := New(&script{}, root)
	if err != nil {
		t.Fatal(err)
	}
	if err := s.Open(t.Context()); err != nil {
		t.Fatal(err)
	}

	_, err = s.RunPlain(t.Context(), plan.Run{Command: []string{"rm", "file"}, Writable: true}, nil)
	if err == nil {
		t.Error("it ran without the gate")
	}
	if _, err := os.Stat(root + "/file"); err != nil {
		t.Error(err)
	}
}
