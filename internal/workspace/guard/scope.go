package guard

import (
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/policy/sites"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitfacts"
)

// Scope says what to guard in one work tree. Its paths are absolute. It is stored as part of a Baseline, so its fields
// keep their names.
type Scope struct {
	Root   string
	Layout gitdir.Layout
	// Trees lists the folders that a box can write: the work tree, and git's folder if that lies elsewhere.
	Trees []string
	// Private lists boxenv's own folders. A box's home lies in them, so no git setting may lead there.
	Private  []string
	Controls gitfacts.Controls
	// Tips lists the newest commits of the branches, tags and stashes from before the run.
	Tips gitfacts.Hashes

	// Approved lists the files that do nothing until the user approves their content, such as .envrc.
	Approved []string
	// Loaded lists the files that direnv loads without such an approval.
	Loaded []string
	// Switched lists those of Approved and Loaded that differ between branches. They stay writable, so that git can
	// switch between those branches in a box.
	Switched []string
	// Allowed is the folder in which direnv keeps its approvals. It is empty if direnv asks for none in this project.
	Allowed string
	// Envs lists the folders within Loaded that direnv does not load, such as a Python environment in .direnv.
	Envs []string

	// OnPath lists the project's folders that are on the host's PATH.
	OnPath []string
	// HostPath lists the other folders on PATH.
	HostPath []string
	// Allow lists the patterns of guard.allow, which start at Root. A box may edit what they match.
	Allow []string
	// Extra has the user's own sites, and the files that direnv would load because of its whitelist.
	Extra sites.Sites

	// Filtered lists the paths that a box can change only through git's filter.
	Filtered []string
	// Mounted gives the file that was at each path which the box has read-only. WithMounts sets it.
	Mounted map[string]hostfs.Inode
	// Reopened lists the folders within Mounted that the box can write all the same.
	Reopened []string

	// Listing is set for a folder whose paths git does not list. It then takes the place of the paths that are given
	// to NewBaseline and Sweep.
	Listing *Listing
}

// Allows reports whether guard.allow matches a file or a folder above it. It is never asked about git's controls.
func (s Scope) Allows(file string) bool {
	name, err := filepath.Rel(s.Root, file)
	if err != nil || !filepath.IsLocal(name) {
		return false
	}
	for ; name != "."; name = filepath.Dir(name) {
		if text.Matches(s.Allow, name) {
			return true
		}
	}
	return false
}

// WithMounts notes which files are at the paths that the box will have read-only. It must be called before they are
// mounted, or a file that the host replaces in between would be taken for the mounted one.
func (s Scope) WithMounts(paths []string) Scope {
	s.Mounted = map[string]hostfs.Inode{}
	for _, path := range paths {
		s.Mounted[path] = hostfs.StampOf(path).Inode
	}
	return s
}

// DirenvFiles returns the files that direnv loads which a box is to have read-only.
func (s Scope) DirenvFiles() []string {
	files := slices.Clone(s.Approved)
	for _, file := range s.Loaded {
		if !s.Allows(file) {
			files = append(files, file)
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return slices.Contains(s.Switched, file) })
}

// LeadsToProgram reports whether a folder is on PATH, or is below the root and contains one that is.
func (s Scope) LeadsToProgram(dir string) bool {
	for _, onPath := range s.OnPath {
		if dir == onPath || dir != s.Root && hostfs.Within(onPath, dir) {
			return true
		}
	}
	return false
}

// isStillMounted reports whether the box has had a path read-only since the launch. Whatever has happened to such a
// path is the host's doing. Linux drops a mount when the host replaces the file under it.
func (s Scope) isStillMounted(path string) bool {
	for mount, was := range s.Mounted {
		if hostfs.Within(path, mount) && hostfs.StampOf(mount).Inode == was {
			return true
		}
	}
	return false
}

// onlyHostWrites reports whether a box has a path read-only, or can change it only through git's filter.
func (s Scope) onlyHostWrites(path string) bool {
	if s.isFiltered(path) {
		return true
	}
	return s.isStillMounted(path) && !hostfs.WithinAny(path, s.Reopened)
}

func (s Scope) isFiltered(path string) bool { return hostfs.WithinAny(path, s.Filtered) }

// hasUnfilteredRepository reports whether the guard alone protects the controls of the project's repository.
func (s Scope) hasUnfilteredRepository() bool {
	return s.Layout.Common != "" && !s.isFiltered(s.Layout.Common)
}

// treeOf returns the one of Trees that contains path, or "" if a box cannot write there.
func (s Scope) treeOf(path string) string {
	for _, tree := range s.Trees {
		if hostfs.Within(path, tree) {
			return tree
		}
	}
	return ""
}

// relative returns a path as it is seen from the root, if it lies below that.
func (s Scope) relative(path string) string { return strings.TrimPrefix(path, s.Root+"/") }
