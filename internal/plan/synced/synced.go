// Package synced names the folders that are copied to another machine for a run there. The plan chooses them, and
// the package guest/treesync copies them. This package is only data.
package synced

// GitTree is the Name of the tree that is git's own folder, where that lies outside the work tree.
const GitTree = "git"

// Tree is a folder that is copied.
type Tree struct {
	// Name identifies the tree on both machines. It contains no slash.
	Name string
	// Path is where the folder is on the side that has this value.
	Path string
	// OneWay marks a folder of config files. Nothing in it is brought back, and a file on the other machine is
	// replaced only when it has changed here.
	OneWay bool
	// Skip lists the paths in the tree that are not copied.
	Skip []string
	// Keep lists the paths in the tree that are copied although git ignores them.
	Keep []string
}
