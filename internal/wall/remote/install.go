package remote

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
)

// bootstrap is the script that has the machine's shell become boxenv. It takes the start of the program's hash, and
// its size. If the machine lacks that program, the script asks for it, and reads exactly that many bytes.
//
// It is one line, and nothing is sent after it unasked, since a shell reads ahead.
const bootstrap = `cd; ` +
	`d="${XDG_STATE_HOME:-$HOME/.local/state}/boxenv/` + machineFolder + `"; ` +
	`f="$d/` + programPrefix + `%x"; ` +
	`n=%d; ` +
	`[ -x "$f" ] || { ` +
	`printf '\n%%s\n' "` + answerMark + answerWants + `$(uname -sm)"; ` +
	`(umask 77; mkdir -p "$d") && ` +
	`head -c $n >"$f.$$" && ` +
	`[ $(wc -c <"$f.$$") = $n ] && ` +
	`chmod 700 "$f.$$" && ` +
	`mv "$f.$$" "$f" || ` +
	`{ rm -f "$f.$$"; exit 1; }; ` +
	`}; ` +
	`exec "$f" ` + hostArgument + "\n"

// hashInName is how many bytes of a program's hash are in its name on the machine.
const hashInName = 8

// startBoxenv has the machine run the program at the path self, and sends it if the machine asks.
// Errors in writing are dropped, because the missing answer then says that the machine is gone.
func (c *Connection) startBoxenv(self string) error {
	program, err := os.Open(self)
	if err != nil {
		return err
	}
	defer program.Close()

	hash := sha256.New()
	size, err := io.Copy(hash, program)
	if err != nil {
		return err
	}

	_, _ = fmt.Fprintf(c.in, bootstrap, hash.Sum(nil)[:hashInName], size)
	answer := c.readAnswer()

	if system, wantsProgram := strings.CutPrefix(answer, answerWants); wantsProgram {
		if system != ownSystem() {
			return fmt.Errorf("%s is %s, and this boxenv runs only on %s", c.Name, system, ownSystem())
		}
		c.ui.Say("putting boxenv on " + c.Name)
		_, _ = io.Copy(c.in, io.NewSectionReader(program, 0, size))
		answer = c.readAnswer()
	}

	if answer != answerStarted {
		return c.fail()
	}
	return nil
}

// ownSystem returns what `uname -sm` prints where this program can run.
func ownSystem() string {
	switch runtime.GOARCH {
	case "amd64":
		return "Linux x86_64"
	case "arm64":
		return "Linux aarch64"
	}
	return "Linux " + runtime.GOARCH
}
