package host

import (
	"errors"
	"os/exec"
	"slices"
	"testing"

	"boxenv/internal/host/boundary"
)

func TestAccessDecidesTheVariables(t *testing.T) {
	current := boundary.Boundary{Home: "/", Env: map[string]string{"PATH": "/bin", "PERL5LIB": ".", "TZ": "UTC"}}
	for access, want := range map[Access][]string{
		EntersProjects: {"PATH=/bin", "OWN=1"},
		StaysHome:      {"PATH=/bin", "PERL5LIB=.", "OWN=1"},
		NoVariables:    {"OWN=1"},
	} {
		got := environment(current, Spec{Access: access, Unset: []string{"TZ"}, Set: []string{"OWN=1"}})
		if !slices.Equal(got, want) {
			t.Errorf("access %d: got %q, want %q", access, got, want)
		}
	}
	if environment(current, Spec{Access: NoVariables}) == nil {
		t.Error("a nil environment would give the program all of this process's variables")
	}
}

func TestFindingAProgram(t *testing.T) {
	current := boundary.Boundary{Writable: []string{"/"}}
	if path, err := findProgram(current, Self); path != Self || err != nil {
		t.Errorf("boxenv itself: got %q, %v", path, err)
	}
	if _, err := findProgram(current, "absent"); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("an absent program: got %v", err)
	}
}
