// Package store reads and writes files so that a crash or a second process loses nothing.
//
// Every write goes through one atomic writer (replace.go). On top of that are whole files (write.go), versioned
// records (record.go), and files in a tree that a box can write (tree.go).
//
// The functions that take an [os.Root], a top folder or an [Opener] defend the boundary between the host and a box.
// They expect that any part of a path may be a link, a pipe or a folder without permissions, and they neither write
// outside the tree nor wait on a pipe. The others are for paths that no box can write.
package store
