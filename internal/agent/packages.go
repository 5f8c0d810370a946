package agent

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// This file guesses which parts of a package, such as a checked-out MCP server, its program needs. The package may be
// somebody's whole project, with data and secrets in it, so only these parts are proposed.

var (
	// manifests mark the top folder of a package.
	manifests = []string{"package.json", "pyproject.toml", "deno.json", "Gemfile"}
	// packageFiles are read along with a manifest.
	packageFiles = []string{"uv.lock", ".python-version", "tsconfig.json", "Gemfile.lock"}
	// dependencyFolders contain what a package has installed.
	dependencyFolders = []string{"node_modules", ".venv", "venv"}
	// codeFolders contain a package's own code, as does any folder with an __init__.py.
	codeFolders = []string{"src", "lib", "dist", "build", "bin"}
)

// packageLevels is how many folders are tried for a manifest, from that of a script upwards.
const packageLevels = 3

// workingFolder proposes the package in which a command is told to run, as by `uv --directory`.
func (f follower) workingFolder(path string) {
	dir, ok := f.inspect(path)
	if !ok || dir.InBox || !f.isTrusted() {
		return
	}
	if f.isPackage(dir.Path) {
		f.proposePackage(dir.Path, true)
		f.propose(ShowLinks, path)
	}
}

func (f follower) isPackage(dir string) bool {
	return !f.Box.TooWide(dir) && len(f.Box.Expand(dir, manifests...)) > 0
}

// packageAround proposes the package to which a script's folder belongs, if there is one. A script in a folder such
// as scripts/ gets only the dependencies, since it is not the package's own code that runs.
func (f follower) packageAround(dir string) {
	root := dir
	for range packageLevels {
		if f.isPackage(root) {
			top, _, _ := strings.Cut(strings.TrimPrefix(dir, root+"/"), "/")
			runsItsCode := dir == root || slices.Contains(codeFolders, top) || slices.Contains(dependencyFolders, top)
			f.proposePackage(root, runsItsCode)
			return
		}
		root = filepath.Dir(root)
	}
}

// proposePackage proposes a package's manifest and dependencies, and with withCode its own code too.
func (f follower) proposePackage(root string, withCode bool) {
	if !f.firstVisit(root) {
		return
	}
	f.sayEnvFile(root)

	for _, entry := range f.Host.Tree.List(root) {
		name := entry.Name()
		path := filepath.Join(root, name)
		switch {
		case slices.Contains(manifests, name):
			f.manifest(path, withCode)
		case slices.Contains(packageFiles, name), slices.Contains(dependencyFolders, name):
			// If this is a virtual environment, it needs its interpreter.
			if f.propose(ShowFile, path) {
				f.program(filepath.Join(path, "bin/python"))
			}
		case withCode && f.isCodeFolder(path, entry):
			f.propose(ShowTree, path)
		}
	}
}

// manifest proposes a package's manifest, and with withCode the files that it names, such as the main script.
func (f follower) manifest(path string, withCode bool) {
	file, ok := f.inspect(path)
	if !ok || !f.propose(ShowFile, path) || !withCode {
		return
	}
	content := f.Host.head(file.Path, maxScript)
	f.inside(path, file).mentions(string(content), filepath.Dir(path))
}

func (f follower) isCodeFolder(path string, entry fs.DirEntry) bool {
	if slices.Contains(codeFolders, entry.Name()) {
		return true
	}
	return entry.IsDir() && f.Host.Tree.Exists(path+"/__init__.py")
}
