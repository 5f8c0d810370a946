package boundary

import "boxenv/internal/base/hostfs"

// Host describes the machine and the user. host.This returns the real one, and tests make up others.
type Host struct {
	// Tree is the host's file system.
	Tree hostfs.Tree
	// Homes says what ~ and ~user stand for in the URL of a git remote.
	Homes hostfs.Homes
	// Env has the user's variables, of which any may be a secret.
	Env map[string]string
	// User is the name of the user's account.
	User string
	// UID and GID are the numbers of the user and of their first group.
	UID, GID int
	// Self is the canonical path of boxenv's own program.
	Self string
	// Dir is the canonical path of the working directory.
	Dir string
	// Exposed lists the folders that a box of any project has been able to write.
	Exposed []string
}
