package agent

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/plain"
	"boxenv/internal/base/text"
)

// This file guesses what a hook's or a server's program cannot run without. Code is proposed. Data may be a secret,
// so the user is only told of it.

const (
	// maxScript is how much of a script or an instruction file is searched for paths.
	maxScript = 256 << 10
	// onlyPrograms is the reason for leaving out a file of data.
	onlyPrograms = "only programs and instructions come by themselves"
)

// A script that can be run, and a compiled program, start with these bytes.
var (
	shebang  = []byte("#!")
	elfMagic = []byte("\x7fELF")
)

// secretCode matches the names of code that a script loads for the sake of the secrets in it.
var secretCode = []string{"env.*", "*[._-]env.*", "*secret*", "*token.*", "*tokens.*", "*keys.*"}

// The patterns are compiled when they are first used, which most commands never do.
var (
	// pathInScript matches what may be a path. The first group is the home or another expansion that comes before it.
	pathInScript = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(~|\$HOME"?|\$\{HOME\}"?|\$\w+|[)}"])?(/?(?:[\w.@+-]+[/.])+[\w@+-]+|/[\w.@+-]+)`)
	})
	// pythonImport matches a line that imports a module, whose dotted name is the first group.
	pythonImport = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^\s*(?:from|import)\s+\.*([\w.]+)`)
	})
)

// isProgram reports a file that is named like code, or that the kernel would run.
func (f follower) isProgram(file File) bool {
	mode := file.Info.Mode()
	if !mode.IsRegular() {
		return false
	}
	if plain.IsCodeFile(file.Path) {
		return true
	}
	if mode&0o111 == 0 {
		return false
	}
	start := f.Host.head(file.Path, int64(len(elfMagic)))
	return bytes.HasPrefix(start, shebang) || bytes.HasPrefix(start, elfMagic)
}

// argument follows a word of a command, which may be a path.
func (f follower) argument(path string) {
	file, ok := f.inspect(path)
	if !ok {
		return
	}
	switch {
	case f.isProgram(file):
		f.program(path)
	case filepath.Ext(path) == ".md" && !file.Info.IsDir():
		f.propose(ShowFile, path)
	default:
		f.leaveOut(path, onlyPrograms)
	}
}

// program proposes a program, its interpreter and the code that it loads.
func (f follower) program(path string) {
	file, ok := f.inspect(path)
	if !ok || file.Info.IsDir() || !f.firstVisit(path) {
		return
	}

	wasInstalled := f.isInstalled(file)
	if !f.propose(ShowFile, path) {
		return
	}
	// A virtual environment's interpreter is a link to an installed one, so this comes even for that.
	f.propose(ShowToolchain, filepath.Dir(path))
	if wasInstalled {
		return
	}

	f = f.inside(path, file)
	content := f.Host.head(file.Path, maxScript)
	if bytes.HasPrefix(content, elfMagic) {
		f.propose(ShowLibraries, path)
		return
	}
	f.interpreter(content)
	f.loadedCode(path, file, string(content))
}

// isInstalled reports a program that the box has as part of the system or of a package, and so with all that it needs.
func (f follower) isInstalled(file File) bool {
	isUsersOwn := hostfs.Within(file.Path, f.Host.Home) && !strings.Contains(file.Path, "/node_modules/")
	return !isUsersOwn && f.Box.Visible(file.Path)
}

// interpreter follows a script's #! line.
func (f follower) interpreter(script []byte) {
	firstLine, _, _ := bytes.Cut(script, []byte("\n"))
	command, ok := bytes.CutPrefix(firstLine, shebang)
	if !ok {
		return
	}
	words := slices.DeleteFunc(strings.Fields(string(command)), func(word string) bool {
		return filepath.Base(word) == "env" || strings.HasPrefix(word, "-")
	})
	f.simpleCommand(words, f.Host.Dir)
}

// loadedCode proposes the package around a script, and the code that the script names.
func (f follower) loadedCode(path string, file File, script string) {
	// The box has all that lies around a script of the project's.
	if f.Box.InWritableTree(file.Path) {
		return
	}
	if parent, _, isDependency := strings.Cut(file.Path, "/node_modules/"); isDependency {
		f.propose(ShowFile, parent+"/node_modules")
		return
	}

	dir := filepath.Dir(file.Path)
	f.packageAround(dir)
	f.sayEnvFile(dir)

	// A script that is started through a link may search for its neighbours from either folder.
	for _, base := range slices.Compact([]string{dir, filepath.Dir(path)}) {
		f.mentions(script, base)
	}
}

// sayEnvFile tells the user of an env file from which a server would load its keys.
func (f follower) sayEnvFile(dir string) {
	if !f.isServer || f.Box.TooWide(dir) {
		return
	}
	path := filepath.Join(dir, ".env")
	if !f.Host.Tree.Exists(path) || f.Box.Visible(path) {
		return
	}
	f.Box.Say(Finding{
		Fact: fmt.Sprintf("%s comes without %s", f.need.What, f.Box.PathRule(path)),
		Fix:  "`boxenv keys import FILE` makes this project's keys of it, and those reach the server",
	})
}

// mentions follows the modules and the paths that a script's text spells out. Relative ones start at dir.
func (f follower) mentions(script, dir string) {
	for _, match := range pythonImport().FindAllStringSubmatch(script, -1) {
		f.pythonModule(dir, match[1])
	}
	for _, match := range pathInScript().FindAllStringSubmatch(script, -1) {
		f.spelledPath(dir, match[1], match[2])
	}
}

// pythonModule follows an import, if it is of a module or a package in dir.
func (f follower) pythonModule(dir, dottedName string) {
	module := strings.ReplaceAll(dottedName, ".", "/")
	f.mention(filepath.Join(dir, module+".py"))

	top, _, _ := strings.Cut(module, "/")
	if top == "" {
		return
	}
	if _, isPackage := f.inspect(filepath.Join(dir, top, "__init__.py")); isPackage {
		f.propose(ShowTree, filepath.Join(dir, top))
	}
}

// spelledPath follows a match of pathInScript. Unless it leads into the home, it is taken to start at dir, since what
// comes before it is most often a way to name the script's own folder.
func (f follower) spelledPath(dir, expansion, path string) {
	if expansion == "~" || strings.Contains(expansion, "HOME") {
		f.mention(f.locate(dir, "~"+path))
		return
	}
	if fromRoot := f.locate("/", path); hostfs.Within(fromRoot, f.Host.Home) {
		f.mention(fromRoot)
		return
	}

	beside := filepath.Join(dir, path)
	f.mention(beside)
	// JavaScript imports ./util.js as ./util.
	if strings.HasPrefix(path, ".") && filepath.Ext(filepath.Base(path)) == "" {
		f.mention(beside + filepath.Ext(f.need.NamedIn))
	}
}

// mention follows a path in a script's text. It is more wary than argument, because a safety hook also spells out the
// paths that it protects.
func (f follower) mention(path string) {
	file, ok := f.inspect(path)
	if !ok || file.Info.IsDir() || file.IsSecret {
		return
	}

	name := filepath.Base(path)
	switch {
	case f.isProgram(file) && !text.Matches(secretCode, strings.ToLower(name)):
		f.program(path)
	case name == "README.md" && slices.Contains(manifests, filepath.Base(f.need.NamedIn)):
		// Building a package reads the README that its manifest names.
		f.propose(ShowFile, path)
	case file.InBox:
		f.propose(ShowLinks, path)
	case f.firstVisit(path):
		f.Box.Say(Finding{
			Fact:   fmt.Sprintf("%s mentions %s, which is not in the box", f.need.What, f.Box.PathRule(file.Path)),
			Fix:    f.Box.Advise(f.need, path),
			Repeat: f.need.Guards && plain.IsCodeFile(path),
		})
	}
}
