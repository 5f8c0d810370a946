package plan

import (
	"path/filepath"
	"slices"

	"boxenv/internal/base/hostfs"
)

// This file makes paths read-only inside the folders that a box can write, so that a box cannot leave code there for
// the host to run.

// Server is a process of the host's that has a folder's data open. Its pid file means nothing in a box, so a program
// there would take the data for unused.
type Server struct {
	// Dir is the folder with the data.
	Dir string
	// PidFile is the name of the file in it that names the process.
	PidFile string
}

// addProtections runs after every write grant, so that none can undo it.
func (b *builder) addProtections() {
	for _, folder := range b.guarded() {
		b.protectGitControls(folder)
		b.protectDirenvFiles(folder)
	}
	b.protectHostSettings()

	// A second folder may lie in a wider grant, through which a box could rename it.
	for _, folder := range b.run.Folders {
		b.pin(folder.Layout.Root)
	}

	for _, entry := range b.Policy.Hide {
		for _, path := range b.canonical(b.Project.Root, entry.Value) {
			b.hideFirmly(path, Rule{Kind: ByHide, Subject: entry.Origin, Scope: entry.Scope})
		}
	}
	b.hideEnvFiles()

	for _, server := range b.run.Servers {
		b.protectServer(server)
	}
}

// guarded lists the project and its second folders.
func (b *builder) guarded() []Guarded {
	own := Guarded{
		Layout:      b.Project.Layout(),
		Controls:    b.run.Controls,
		Filter:      b.run.Filter,
		DirenvFiles: b.run.DirenvFiles,
		Envs:        b.run.Envs,
	}
	return append([]Guarded{own}, b.run.Folders...)
}

// protectGitControls makes a repository's config and hooks read-only, unless git's filter checks the writes to them.
func (b *builder) protectGitControls(folder Guarded) {
	if b.Policy.GitReadOnly && folder.Layout.Common != "" {
		b.protect(folder.Layout.Common, ByGitReadOnly.Rule())
	}

	var served []string
	if folder.Filter != nil {
		served = folder.Filter.Served
		for _, path := range folder.Filter.Fixed {
			b.protect(path, ByHostRuns.Rule())
		}
	}
	for _, dir := range slices.Concat(folder.Controls.Dirs, served) {
		b.pin(dir)
	}

	// Tracked hooks stay writable, since a checkout has to change them. The guard watches those.
	exempt := slices.Concat(folder.Controls.TrackedHooks, served)
	for _, path := range folder.Controls.ReadOnly() {
		if !hostfs.WithinAny(b.Host.Tree.Canonical(path), exempt) {
			b.protect(path, ByHostRuns.Rule())
		}
	}
}

// protectDirenvFiles makes the files that direnv loads read-only. A folder such as a virtual environment, which lies
// among those and contains none of them, becomes writable again.
func (b *builder) protectDirenvFiles(folder Guarded) {
	for _, path := range folder.DirenvFiles {
		b.protect(path, ByHostRuns.Rule())
	}

	for _, path := range folder.Envs {
		env, err := b.Host.Tree.Resolve(path)
		if err != nil || env.Path != path || containsAny(path, folder.DirenvFiles) {
			continue
		}
		if b.mountAt(path).Rule.Kind == ByHostRuns {
			b.addLinks(env.Links, ByProject.Rule())
			b.addGated(path)
		}
	}
}

// protect makes a path read-only, if it exists and would be writable. It never mounts on an absent path, which would
// create that path on the host. Nor does it make all of the project or of a second folder read-only.
func (b *builder) protect(path string, rule Rule) {
	target, err := b.Host.Tree.Resolve(path)
	if err != nil || !b.mountAt(target.Path).writesHost() {
		return
	}
	if slices.ContainsFunc(b.guarded(), func(g Guarded) bool { return g.Layout.Root == target.Path }) {
		return
	}

	b.mounts = slices.DeleteFunc(b.mounts, func(m Mount) bool {
		return m.Kind == HostWritable && hostfs.Within(m.Path, target.Path)
	})
	b.add(hostMount(HostReadOnly, target.Path, rule))
	b.pin(filepath.Dir(target.Path))
}

// protectServer keeps a box from starting a second server on live data.
func (b *builder) protectServer(server Server) {
	if !b.mountAt(server.Dir).writesHost() {
		return
	}
	b.protect(server.Dir, ByServer.Rule())

	// The folder is still writable if it is the root of a work tree.
	state := "read-only"
	if b.mountAt(server.Dir).Kind == HostWritable {
		state = "not safe from a second server"
	}
	b.addGap(Gap{
		Fact: b.Project.Relative(server.Dir) + " is " + state + ", because its " + server.PidFile +
			" names a server that runs on the host",
		Fix:    "connect to that server, or stop it on the host before you start the box",
		Repeat: true,
	})
}
