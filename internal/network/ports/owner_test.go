package ports

import "testing"

func TestOnlyAProgramsNameIsTaken(t *testing.T) {
	for command, want := range map[string]string{
		"/opt/my tools/psql\x00-W\x00secret": "psql", "npm install https://token@a.test/b": "npm",
		"python3.12\x00": "python3.12", "\x1b[2J": "", "": "",
	} {
		if got := programIn(command); got != want {
			t.Errorf("%q: got %q", command, got)
		}
	}
}
