package git

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"boxenv/internal/base/store"
)

// Rewrite is a config file of a repository's, as a box wants it changed.
type Rewrite struct {
	First, Was, Now Config   // when the box first wrote it, on the host now, and as the box has written it
	Project, Dir    string   // the work tree that the box can write, and the repository
	InUse           bool     // the repository was there at the launch
	Root            string   // its work tree then, if it is in the project
	Private         []string // boxenv's own folders, in which lies a box's home
	HasIndex        bool
	IsSubmodule     bool
	Sparse          bool // the project has a sparse index
}

// Unsafe returns the keys whose change must not reach the host unreviewed.
func (r Rewrite) Unsafe() (keys []string) {
	was, now := r.Was.byKey(), r.Now.byKey()
	for _, key := range r.Now.Differing(r.Was) {
		if r.redirects(key, now[key]) ||
			slices.ContainsFunc(was[key], func(s Setting) bool { return !r.Was.isHarmless(s, r.Project, r.Dir, nil) }) ||
			slices.ContainsFunc(now[key], func(s Setting) bool { return !r.Now.isHarmless(s, r.Project, r.Dir, r.Private) }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// redirects reports a change that runs nothing itself, but sends the host's git somewhere else.
func (r Rewrite) redirects(key string, now Config) bool {
	section, subsection, name := splitKey(key)
	isSet := func(off ...string) bool {
		return slices.ContainsFunc(now, func(s Setting) bool { return !slices.Contains(off, s.Value) })
	}
	switch section + "." + name {
	case "remote.url", "remote.pushurl", "submodule.url":
		known := r.Was
		url := section + "." + subsection + ".url"
		if known.Get(url) == "" { // Removing a remote and adding it again is no way around this.
			known = r.First
		}
		if len(now) == 0 { // Git takes the name of a remote that is gone for a folder.
			return key == url && section == "remote" && slices.ContainsFunc(r.Now, func(s Setting) bool {
				return s.Value == subsection && (strings.HasSuffix(s.Key, "remote") || s.Key == "remote.pushdefault")
			})
		}
		return known.Get(url) != "" && !slices.Equal(known.byKey()[key], now)
	case "core.worktree":
		relative, _ := filepath.Rel(r.Dir, r.Root)
		return r.Root != "" && isSet(r.Root, relative) || r.InUse && r.Root == "" && len(now) > 0 && !r.IsSubmodule
	case "extensions.objectformat", "extensions.refstorage":
		return r.InUse || r.HasIndex
	case "core.bare":
		return r.InUse && isSet("false")
	// These would lead git past the marks on an index's links.
	case "index.sparse":
		return isSet("false") && !r.Sparse
	case "status.submodulesummary", "submodule.recurse", "push.recursesubmodules":
		return isSet("false")
	}
	return false
}

// NamesAnotherRoot reports a repository that does not take root for its work tree, or whose config cannot be read.
func (p Program) NamesAnotherRoot(ctx context.Context, dir, root string) bool {
	relative, _ := filepath.Rel(dir, root)
	for _, name := range []string{"config", "config.worktree"} {
		text, err := store.Read(os.OpenFile, filepath.Join(dir, name), 4<<20)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		settings, parseErr := p.ParseConfig(ctx, text)
		if named := settings.Get("core.worktree"); err != nil || parseErr != nil || named != "" && named != root && named != relative {
			return true
		}
	}
	return false
}

// Replace returns the text of a config file with keys as c has them. It reads a line at a time, and so keeps comments
// but can be misled: whoever relies on the result has git parse it.
func (c Config) Replace(text []byte, keys []string) []byte {
	header, name := regexp.MustCompile(`^\s*\[([\w.-]+)(?:\s+"(.*)")?\]`), regexp.MustCompile(`^\s*([\w-]+)`)
	var out, emptied []byte // a section's header is left out until it has a line that stays
	section, last := "", []byte(nil)
	for line := range bytes.Lines(text) {
		if found := header.FindSubmatch(line); found != nil {
			section, emptied = strings.TrimSuffix(strings.ToLower(string(found[1]))+"."+string(found[2]), "."), nil
		} else if found := name.FindSubmatch(line); found != nil && slices.Contains(keys, section+"."+strings.ToLower(string(found[1]))) {
			if len(last) > 0 && len(header.Find(last)) == len(last)-1 {
				out, emptied, last = out[:len(out)-len(last)], last, nil
			}
			continue
		}
		out, emptied, last = append(append(out, emptied...), line...), nil, line
	}
	if len(out) > 0 && !bytes.HasSuffix(out, []byte("\n")) {
		out = append(out, '\n')
	}
	return append(out, slices.DeleteFunc(slices.Clone(c), func(s Setting) bool { return !slices.Contains(keys, s.Key) }).Encode()...)
}
