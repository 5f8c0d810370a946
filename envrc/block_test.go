package envrc

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"boxenv/internal/base/envrcfile"
)

func TestRemoveUndoesAdd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"\n", "\r\n", "export A=1", "# boxenv", "\uFEFF", " ", "\xff"}
	for range 2000 {
		original := ""
		for range random.IntN(6) {
			original += pieces[random.IntN(len(pieces))]
		}
		once, _ := Add(original)
		twice, _ := Add(once)
		back, err := Remove(once)
		if err != nil || back != original || twice != once || !strings.HasPrefix(once, original) {
			t.Fatalf("%q: added %q, again %q, removed %q, %v", original, once, twice, back, err)
		}
	}
}

func TestAddMovesTheBlockLast(t *testing.T) {
	for edited, kept := range map[string]string{
		"first\n" + block + "PATH_add bin\n":                      "first\nPATH_add bin\n",
		"first\n\n" + block + "PATH_add bin\n":                    "first\nPATH_add bin\n",
		strings.ReplaceAll("first\n\n"+block, "\n", "\r\n") + "x": "first\r\nx",
	} {
		if got, err := Add(edited); err != nil || got != kept+"\n"+block {
			t.Errorf("%q: got %q, %v", edited, got, err)
		}
	}
}

func TestADamagedBlockIsLeftAlone(t *testing.T) {
	for _, content := range []string{envrcfile.BlockBegin + "\nmine\n", "mine\n" + envrcfile.BlockEnd,
		envrcfile.BlockBegin + "\nmine\n" + block} {
		if _, err := Add(content); !errors.Is(err, envrcfile.ErrDamaged) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}
