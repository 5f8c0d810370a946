package survey

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/envrc"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/guard"
)

// scope gathers what the guard has to watch in the project or a second folder: all that the host may run from there.
func (s Surveyor) scope(ctx context.Context, p project.Project, facts gitfacts.Facts) guard.Scope {
	home := s.Project.Dirs.Home
	envrcFile := filepath.Join(p.Root, envrc.FileName)
	configFile := filepath.Join(p.Root, policy.FileName)
	inputs, borrowed := s.direnvInputs(p)

	scope := guard.Scope{
		Root:     p.Root,
		Layout:   p.Git,
		Trees:    p.Trees(),
		Controls: facts.Controls(home),
		Tips:     facts.Tips(),
		Extra:    s.Policy.Profiles.Sites,
		Private:  s.Project.Dirs.Own(),
		Allow:    s.guardAllow(p),
	}

	// direnv usually asks again when .envrc changes. Where its whitelist turns that off, .envrc is guarded as any
	// other file that direnv loads.
	whitelisted := envrc.Whitelisted(envrc.ConfigDir(s.Host.Env), home, p.Root)
	direnvAsks := len(whitelisted) == 0
	scope.Extra.Names = slices.Concat(scope.Extra.Names, inputs.Patterns, whitelisted)
	if direnvAsks {
		scope.Approved = []string{envrcFile, configFile}
		scope.Allowed = s.direnvApprovals()
	} else {
		scope.Approved = []string{configFile}
		inputs.Files = append(inputs.Files, envrcFile)
	}

	folder := folderPaths{root: p.Root, host: s.Host.Tree.Snapshot()}
	for _, path := range folder.keepInside(inputs.Files) {
		if path != p.Root && !slices.Contains(scope.Approved, path) {
			scope.Loaded = append(scope.Loaded, path)
		}
	}
	scope.Envs = folder.keepInside(inputs.Envs)

	searchPath := filepath.SplitList(s.Host.Env["PATH"])
	scope.OnPath = folder.keepInside(slices.Concat(searchPath, inputs.Path))
	scope.HostPath = slices.DeleteFunc(searchPath, folder.contains)

	if direnvAsks {
		scope.Switched = switchedFiles(ctx, p, facts, scope.DirenvFiles(), folder.keepInside(borrowed))
	}
	return scope
}

// guardAllow returns the paths that guard.allow exempts. They are relative to the project, so a second folder has none.
func (s Surveyor) guardAllow(p project.Project) []string {
	if p.Root != s.Project.Root {
		return nil
	}
	var paths []string
	for _, rule := range s.Policy.GuardAllow {
		paths = append(paths, filepath.Clean(rule.Value))
	}
	return paths
}

// direnvApprovals returns the folder in which direnv records what the user has allowed.
func (s Surveyor) direnvApprovals() string {
	data := s.Host.Env["XDG_DATA_HOME"]
	if data == "" {
		data = filepath.Join(s.Project.Dirs.Home, ".local/share")
	}
	return filepath.Join(data, "direnv/allow")
}

// switchedFiles returns the files that direnv loads and that differ between the user's branches. They stay writable,
// so that a box can switch branches, and the guard withdraws direnv's approval when one changes. That is no protection
// for a borrowed file, which is loaded under another folder's approval.
func switchedFiles(ctx context.Context, p project.Project, facts gitfacts.Facts, loaded, borrowed []string) []string {
	var names []string
	for _, path := range loaded {
		if !slices.Contains(borrowed, path) {
			names = append(names, p.Relative(path))
		}
	}

	var paths []string
	for _, name := range gitinspect.Varying(ctx, facts, names) {
		paths = append(paths, filepath.Join(p.Root, name))
	}
	return paths
}

// folderPaths tells which paths lead into a folder. direnv and PATH may spell the folder's own path through a link, so
// links on the way to it are followed. Links inside it are not, because a box can change them.
type folderPaths struct {
	root string
	host hostfs.Tree
}

// locate spells a path from the folder's canonical root, if it lies in the folder. A relative path starts there.
func (f folderPaths) locate(path string) (string, bool) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(f.root, path)
	}
	clean := filepath.Clean(path)
	mayUseLink := !hostfs.Within(path, f.root)

	for dir := clean; dir != "/"; dir = filepath.Dir(dir) {
		if dir == f.root {
			return clean, true
		}
		if mayUseLink && f.host.Canonical(dir) == f.root {
			return filepath.Join(f.root, strings.TrimPrefix(clean, dir)), true
		}
	}
	return "", false
}

func (f folderPaths) contains(path string) bool {
	_, ok := f.locate(path)
	return ok
}

// keepInside returns the paths that lie in the folder, as locate spells them, sorted and each once.
func (f folderPaths) keepInside(paths []string) []string {
	var inside []string
	for _, path := range paths {
		if located, ok := f.locate(path); ok {
			inside = append(inside, located)
		}
	}
	slices.Sort(inside)
	return slices.Compact(inside)
}
