package plan

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/policy"
)

// This file follows the user's PATH to the programs on it, and makes those readable with what they need to run.

var (
	// systemBinFolders have thousands of links, which all lead to the system's own files.
	systemBinFolders = []string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}
	// installFolders lie beside the bin folder of an install.
	installFolders = []string{"lib", "lib64", "libexec", "include", "share"}
)

// toolchain is a toolchain's profile, with its folders on this host.
type toolchain struct {
	name    string
	profile policy.Toolchain
	// paths lists its folders as the profile spells them, and canonical where those really are.
	paths     []string
	canonical []string
	// active reports that the box has it.
	active bool
}

// toolchains is what the builder has found out about the host's programs.
type toolchains struct {
	// known has an entry for each profile.
	known []*toolchain
	// search finds programs on PATH, outside the project and the wrappers.
	search hostfs.Search
	// seen has each folder of programs that addInstall has dealt with, and whether a profile knew it.
	seen map[string]bool
}

func (b *builder) addToolchains() {
	profiles := b.Policy.Profiles.Toolchains
	b.tools = toolchains{
		search: b.Host.Tree.Search(b.Host.Env["PATH"], slices.Concat(b.writable, b.Project.Dirs.Own())),
		seen:   map[string]bool{},
	}
	for _, name := range slices.Sorted(maps.Keys(profiles)) {
		profile := profiles[name]
		b.tools.known = append(b.tools.known, &toolchain{
			name:      name,
			profile:   profile,
			paths:     b.expand("/", profile.Read...),
			canonical: b.canonical("/", profile.Read...),
		})
	}

	for _, dir := range b.tools.search.Dirs {
		target, ok := b.vet(dir)
		if ok && !b.isSkipped(target.Path) {
			b.addPathFolder(target)
		}
	}

	// A toolchain's program may be installed apart from the toolchain itself, as a distribution's rustup is.
	for _, known := range b.tools.known {
		if slices.ContainsFunc(known.profile.Programs, b.isOnPath) {
			b.activate(known)
		}
	}

	for _, name := range b.Policy.Profiles.System.PathEnv {
		for _, path := range filepath.SplitList(b.Host.Env[name]) {
			if filepath.IsAbs(path) {
				b.read(ByPathVariable.For(name), path)
			}
		}
	}
}

func (b *builder) isOnPath(program string) bool {
	_, ok := b.tools.search.Find(program)
	return ok
}

// isSkipped reports a path in a folder whose programs are of no use in a box, such as /snap or WSL's view of Windows.
func (b *builder) isSkipped(path string) bool {
	for ; path != "/"; path = filepath.Dir(path) {
		if text.Matches(b.Policy.Profiles.System.SkipPath, path) {
			return true
		}
	}
	return false
}

// addPathFolder adds one folder on PATH. Unless a profile knows it, that includes the programs that it links to.
func (b *builder) addPathFolder(dir hostfs.Resolved) {
	rule := ByPath.Rule()
	b.addLinks(dir.Links, rule)
	if slices.Contains(systemBinFolders, dir.Path) {
		return
	}
	if isKnown := b.addInstall(dir.Path); isKnown {
		return
	}

	b.read(rule, dir.Path)
	for _, entry := range b.Host.Tree.List(dir.Path) {
		if entry.Type() == fs.ModeSymlink {
			b.addProgram(filepath.Join(dir.Path, entry.Name()), rule)
		}
	}
}

// addProgram makes a program able to run, with the links that lead to it.
func (b *builder) addProgram(path string, rule Rule) {
	target, ok := b.vet(path)
	if !ok || !isExecutable(target.Info) || b.isSkipped(target.Path) {
		return
	}
	b.addLinks(target.Links, rule)

	isKnown := b.addInstall(filepath.Dir(target.Path))
	if isKnown || b.readable(target.Path) {
		return
	}
	// A program that npm has installed loads the packages beside its own.
	if parent, _, isPackage := strings.Cut(target.Path, "/node_modules/"); isPackage {
		b.read(rule, parent+"/node_modules")
		return
	}
	b.read(rule, target.Path)
}

// addInstall adds what the programs in a canonical folder need, and reports whether a profile knew them.
func (b *builder) addInstall(dir string) (isKnown bool) {
	if isKnown, seen := b.tools.seen[dir]; seen {
		return isKnown
	}
	isKnown = b.addKnownToolchain(dir)
	if !isKnown {
		b.addLibraries(dir)
	}
	b.tools.seen[dir] = isKnown
	return isKnown
}

// addKnownToolchain adds the toolchain to which a canonical folder of programs belongs, if a profile knows it by its
// place or by a marker file. It reports whether one does.
func (b *builder) addKnownToolchain(dir string) bool {
	for _, known := range b.tools.known {
		if hostfs.WithinAny(dir, known.canonical) {
			b.activate(known)
			return true
		}
	}

	prefix := filepath.Dir(dir)
	isSystems := prefix == "/usr" || prefix == "/usr/local"
	if isSystems || strings.Contains(dir, "/node_modules/") || !b.mayBeInstall(prefix) {
		return false
	}

	isMarked := false
	for _, known := range b.tools.known {
		marker := known.profile.Marker
		if marker != "" && len(b.expand(prefix, marker)) > 0 {
			b.activate(known)
			b.addToolchainFolder(known, prefix)
			isMarked = true
		}
	}
	if !isMarked {
		return false
	}

	// A virtual environment's interpreter is installed elsewhere. If it is not, addProgram would come back here.
	b.tools.seen[dir] = true
	b.addProgram(filepath.Join(dir, "python"), ByPath.Rule())
	return true
}

// addLibraries adds the usual folders beside a bin folder that no profile knows.
func (b *builder) addLibraries(dir string) {
	prefix := filepath.Dir(dir)
	if filepath.Base(dir) != "bin" || b.readable(prefix) || strings.Contains(dir, "/node_modules/") {
		return
	}
	if b.mayBeInstall(prefix) {
		b.read(ByPath.Rule(), b.expand(prefix, installFolders...)...)
	} else if prefix == b.dotLocal() {
		// The share folder in there has the data of all the user's programs.
		b.read(ByPath.Rule(), b.expand(prefix, "lib")...)
	}
}

func (b *builder) dotLocal() string { return filepath.Join(b.Project.Dirs.Home, ".local") }

// mayBeInstall reports whether a folder may be one program's install, and is no repository and no folder with the
// user's other data.
func (b *builder) mayBeInstall(dir string) bool {
	if b.TooWide(dir) || dir == b.dotLocal() || b.containsOwnFolder(dir) {
		return false
	}
	return !b.Host.Tree.Exists(filepath.Join(dir, ".git"))
}

// activate gives the box a toolchain's folders and variables.
func (b *builder) activate(known *toolchain) {
	if known.active {
		return
	}
	known.active = true
	b.pass(ByToolchain.For(known.name), known.profile.Env...)
	for _, path := range known.paths {
		b.addToolchainFolder(known, path)
	}
}

// addToolchainFolder makes a folder readable, without the credentials that the toolchain may keep in it.
func (b *builder) addToolchainFolder(known *toolchain, path string) {
	rule := ByToolchain.For(known.name)
	b.read(rule, path)
	for _, secret := range b.canonical(path, known.profile.Hide...) {
		if !slices.Contains(b.shown(), secret) {
			b.hide(secret, rule)
		}
	}
}
