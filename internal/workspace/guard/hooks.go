package guard

import (
	"errors"
	"path/filepath"
	"strings"

	"boxenv/internal/workspace/git"
)

// readHooks copies the files in a hooks folder, apart from the samples, which git never runs.
func readHooks(dir string) map[string]Copy {
	found := map[string]Copy{}
	for _, entry := range disk.List(dir) {
		if !strings.HasSuffix(entry.Name(), ".sample") {
			found[entry.Name()] = read(filepath.Join(dir, entry.Name()))
		}
	}
	return found
}

// checkHooks holds each hook that is new or has changed, and puts the old one back.
func (g *Guard) checkHooks(e *Entry) error {
	isMounted := g.isStillMounted(e.Path)
	now := readHooks(e.Path)
	e.Good = read(e.Path)
	if isMounted {
		e.Hooks = now
		return nil
	}

	var errs []error
	for name, content := range now {
		path := filepath.Join(e.Path, name)
		was, existed := e.Hooks[name]
		isUnchanged := existed && content.equal(was)
		isOfLFS := content.isText() && git.IsLFSHook(content.Data)
		if isUnchanged || isOfLFS || g.wasReleased(path, content) {
			continue
		}

		errs = append(errs, g.hold(path, hooks, "git would run it as a hook"))
		if existed {
			// The old hook comes back even if the new one could not be held, because the new one must not stay.
			errs = append(errs, was.write(g.treeOf(path), path))
		}
	}
	return errors.Join(errs...)
}
