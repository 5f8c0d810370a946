package envrc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/base/store"
)

const (
	// loaderName is the script that the block in .envrc loads.
	loaderName = "direnv.sh"
	// checkName is the script that the library runs before an enrolled project's .envrc.
	checkName = "before-load.sh"
	// fallback names the wrappers that are used when boxenv cannot say which are the project's.
	fallback = "default"
)

// loaderFormat takes the path of boxenv and the folder of the fallback wrappers.
const loaderFormat = `# Written by boxenv, and loaded by the block in .envrc.
boxenv_wrappers=$(%s direnv) || boxenv_wrappers=%s
export PATH="$boxenv_wrappers:$PATH"
unset -f boxenv_pending` + loaderEnd

// loaderEnd is the last line of a loader that is whole.
const loaderEnd = "\nunset boxenv_wrappers\n"

// checkFormat takes the path of boxenv.
const checkFormat = `# Written by boxenv, and loaded by its library for direnv.
# There can be work only if a run has not been finished, or the guard has held or noted something.
boxenv_state=$HOME/.local/state
if [[ ${XDG_STATE_HOME-} == /* ]]; then boxenv_state=$XDG_STATE_HOME; fi
for boxenv_sign in "$boxenv_state"/boxenv/{runs,projects/*/{quarantine,guard-memory}}/*; do
  if [[ -e $boxenv_sign && -x %[1]s ]]; then
    %[1]s direnv --before "$boxenv_dir" </dev/null || :
    break
  fi
done
`

// WriteLoader writes the script that the block loads. That runs `boxenv direnv`, which prints the folder of the
// project's wrappers. If it fails, wrappers for agents still go first on PATH, and fail in their turn.
func (i Install) WriteLoader(agents []string) error {
	dir, err := i.WriteWrappers(fallback, agents)
	if err != nil {
		return err
	}
	if err := i.WriteCheck(); err != nil {
		return err
	}
	loader := fmt.Sprintf(loaderFormat, shellescape.Quote(i.Boxenv), shellescape.Quote(dir))
	return store.Ensure(filepath.Join(i.Dir, loaderName), []byte(loader), 0o600)
}

// WriteCheck writes the script that the library runs before an enrolled project's .envrc. It has the guard take out
// what a merge, a reset or a killed run has left there unreviewed.
func (i Install) WriteCheck() error {
	check := fmt.Sprintf(checkFormat, shellescape.Quote(i.Boxenv))
	return store.Ensure(filepath.Join(i.Dir, checkName), []byte(check), 0o600)
}

// LoaderProblem says what is wrong with the script that the block loads, or returns "" if that is whole.
// direnv itself says nothing of a script that is cut short.
func (i Install) LoaderProblem() string {
	path := filepath.Join(i.Dir, loaderName)
	data, err := os.ReadFile(path)
	if err != nil || !strings.HasSuffix(string(data), loaderEnd) {
		return path + " is damaged or gone, so direnv does NOT box your agents; run `boxenv init`"
	}
	return ""
}
