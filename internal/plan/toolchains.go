package plan

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
)

// toolchain is a profile with its folders found.
type toolchain struct {
	name      string
	paths     []string // as the profile spells them
	canonical []string
	active    bool
}

// toolchains follows PATH to the programs on it and to what they need.
type toolchains struct {
	*builder

	known  []*toolchain
	seen   map[string]bool
	search hostfs.Search

	sources []toolSource
}

func (b *builder) addToolchains() toolchains {
	t := toolchains{builder: b, seen: map[string]bool{}}
	for _, name := range slices.Sorted(maps.Keys(b.Policy.Profiles.Toolchains)) {
		read := b.Policy.Profiles.Toolchains[name].Read
		t.known = append(t.known, &toolchain{name: name, paths: b.expand("/", read...), canonical: b.canonical("/", read...)})
	}
	t.search = b.Host.Tree.Search(b.Host.Env["PATH"], slices.Concat(b.writable, b.Project.Dirs.Own()))
	for _, dir := range t.search.Dirs {
		if target, ok := b.vet(dir); ok && !b.skipped(target.Path) {
			t.addPathDir(target)
		}
	}
	for _, known := range t.known {
		if slices.ContainsFunc(b.Policy.Profiles.Toolchains[known.name].Programs, func(program string) bool {
			_, ok := t.search.Find(program)
			return ok
		}) {
			t.activate(known)
		}
	}
	for _, name := range b.Policy.Profiles.System.PathEnv {
		for _, path := range filepath.SplitList(b.Host.Env[name]) {
			if filepath.IsAbs(path) {
				b.read("$"+name, path)
			}
		}
	}
	return t
}

func (b *builder) skipped(dir string) bool {
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if text.Matches(b.Policy.Profiles.System.SkipPath, dir) {
			return true
		}
	}
	return false
}

func (t toolchains) addPathDir(dir hostfs.Resolved) {
	const rule = "PATH"
	t.addLinks(dir.Links, rule)
	// These hold thousands of links, which all lead to the system's own files.
	if slices.Contains([]string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}, dir.Path) || t.addInstall(dir.Path) {
		return
	}
	t.read(rule, dir.Path)
	for _, entry := range t.Host.Tree.List(dir.Path) {
		if entry.Type() == fs.ModeSymlink {
			t.addProgram(filepath.Join(dir.Path, entry.Name()), rule)
		}
	}
}

// addProgram makes a program that is reached through links able to run.
func (t toolchains) addProgram(path, rule string) {
	target, ok := t.vet(path)
	if !ok || target.Info.IsDir() || target.Info.Mode()&0o111 == 0 || t.skipped(target.Path) {
		return
	}
	t.addLinks(target.Links, rule)
	if t.addInstall(filepath.Dir(target.Path)) || t.readable(target.Path) {
		return
	}
	if before, _, ok := strings.Cut(target.Path, "/node_modules/"); ok {
		t.read(rule, before+"/node_modules")
	} else {
		t.read(rule, target.Path)
	}
}

// addInstall adds what the programs in dir need, and reports whether a profile knew them.
func (t toolchains) addInstall(dir string) bool {
	known, ok := t.seen[dir]
	if !ok {
		if known = t.addKnown(dir); !known {
			t.addLibraries(dir)
		}
		t.seen[dir] = known
	}
	return known
}

func (t toolchains) addKnown(dir string) bool {
	for _, known := range t.known {
		if hostfs.WithinAny(dir, known.canonical) {
			t.activate(known)
			return true
		}
	}
	prefix := filepath.Dir(dir)
	if prefix == "/usr" || prefix == "/usr/local" || strings.Contains(dir, "/node_modules/") || !t.isPrefix(prefix) {
		return false
	}
	found := false
	for _, known := range t.known {
		if marker := t.Policy.Profiles.Toolchains[known.name].Marker; marker != "" && len(t.expand(prefix, marker)) > 0 {
			t.activate(known)
			t.addFolder(known.name, prefix)
			found = true
		}
	}
	if found {
		// A virtual environment's interpreter lives elsewhere.
		t.seen[dir] = true
		t.addProgram(filepath.Join(dir, "python"), "PATH")
	}
	return found
}

// addLibraries adds the usual folders beside an unknown bin folder.
func (t toolchains) addLibraries(dir string) {
	prefix := filepath.Dir(dir)
	switch {
	case filepath.Base(dir) != "bin" || t.readable(prefix) || strings.Contains(dir, "/node_modules/"):
	case t.isPrefix(prefix):
		t.read("PATH", t.expand(prefix, "lib", "lib64", "libexec", "include", "share")...)
	case prefix == filepath.Join(t.Project.Dirs.Home, ".local"):
		t.read("PATH", t.expand(prefix, "lib")...)
	}
}

// isPrefix reports whether dir may be one program's install, rather than a
// repository or a folder that holds the user's other data.
func (t toolchains) isPrefix(dir string) bool {
	return !t.TooWide(dir) && dir != filepath.Join(t.Project.Dirs.Home, ".local") && !t.Host.Tree.Exists(filepath.Join(dir, ".git")) &&
		!slices.ContainsFunc(t.Project.Dirs.Own(), func(own string) bool { return hostfs.Within(own, dir) })
}

func (t toolchains) activate(known *toolchain) {
	if known.active {
		return
	}
	known.active = true
	t.pass("the "+known.name+" toolchain", t.Policy.Profiles.Toolchains[known.name].Env...)
	for _, path := range known.paths {
		t.addFolder(known.name, path)
	}
}

func (t toolchains) addFolder(name, path string) {
	rule := "the " + name + " toolchain"
	t.read(rule, path)
	for _, secret := range t.canonical(path, t.Policy.Profiles.Toolchains[name].Hide...) {
		if !slices.Contains(t.shown(), secret) {
			t.hides = append(t.hides, hide{secret, rule, false})
		}
	}
}
