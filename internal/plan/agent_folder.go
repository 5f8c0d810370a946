package plan

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/agent"
	"boxenv/internal/base/hostfs"
)

// This file gives an agent its folder in a box: a folder of the project's own that is filled from the host's, or with
// home = "shared" the host's folder itself.

// placeFolder chooses the agent's folder in the box's home.
func (a *agentPlanner) placeFolder() agent.Folder {
	b := a.b
	folder := agent.Folder{
		OnHost: b.agentDir(a.Profile),
		Moved:  b.Host.Env[a.Profile.DirVar] != "",
		Shared: b.Policy.SharedHome,
	}

	a.Dir = strings.TrimPrefix(a.Profile.Dir, "~/")
	if folder.Moved && !folder.Shared {
		a.placeMovedFolder(folder.OnHost)
	}
	folder.InBox = filepath.Join(b.Project.Dirs.Home, a.Dir)
	return folder
}

// placeMovedFolder gives each folder of the host's its own in the box, so that two accounts share nothing. It has the
// same path if it can, because settings name their own folder.
func (a *agentPlanner) placeMovedFolder(hostDir string) {
	b := a.b
	home := b.Project.Dirs.Home

	// Rel cannot fail for two absolute paths.
	relative, _ := filepath.Rel(home, hostDir)
	if !filepath.IsLocal(relative) {
		relative, _ = filepath.Rel(b.Host.Env["HOME"], hostDir)
	}

	value := hostDir
	if !b.isFreeInHome(relative) {
		account := fmt.Sprintf("%.4x", sha256.Sum256([]byte(hostDir)))
		relative = filepath.Join(".accounts", account, a.Dir)
		value = filepath.Join(home, relative)
	}
	if a.Profile.Under {
		value = strings.TrimSuffix(value, dirBelowHome(a.Profile))
	}

	a.Dir = relative
	a.Paths = hostfs.Renames{b.Host.Tree.Canonical(hostDir): filepath.Join(home, relative)}
	b.set(a.Profile.DirVar, value, a.rule)
}

// isFreeInHome reports whether a relative path leads to a place in the box's home over which nothing will be mounted.
func (b *builder) isFreeInHome(relative string) bool {
	home := b.Project.Dirs.Home
	path := filepath.Join(home, relative)
	if !filepath.IsLocal(relative) || path == home {
		return false
	}
	granted := b.canonical(b.Project.Root, ruleValues(b.Policy.Read)...)
	return !hostfs.WithinAny(path, slices.Concat(b.writable, b.secretPaths, granted)) && b.inOwnHome(path)
}

// inBox returns the box's path for a path that is relative to the agent's folder.
func (a *agentPlanner) inBox(relative string) string {
	return filepath.Join(a.setup.Folder.InBox, relative)
}

// addDocuments lists the settings files to merge into the box's home. A shared folder has its own already.
func (a *agentPlanner) addDocuments() {
	folder := a.setup.Folder
	for _, document := range a.Profile.Documents {
		to := document.File
		if !folder.IsBeside(document) {
			if folder.Shared {
				continue
			}
			to = filepath.Join(a.Dir, document.File)
		}
		from := a.b.copyableFile(a.setup.DocumentPath(document))
		a.Documents = append(a.Documents, Document{Transfer: Transfer{From: from, To: to}, Document: document})

		// Such an agent lets its servers refer only to variables with this prefix.
		if from != "" && document.Servers.Prefix != "" {
			for _, key := range a.ServerKeys {
				a.b.setToKey(document.Servers.Prefix+key, key, a.rule)
			}
		}
	}
}

// fillOwnFolder gives the project's own home the user's instructions, skills, earlier sessions and login.
func (a *agentPlanner) fillOwnFolder() {
	b := a.b
	hostDir := a.setup.Folder.OnHost

	for _, path := range b.expand(hostDir, a.Profile.Copy...) {
		if from := b.copyableFile(path); from != "" {
			// Rel cannot fail for two absolute paths.
			relative, _ := filepath.Rel(hostDir, path)
			a.Copies = append(a.Copies, Transfer{From: from, To: filepath.Join(a.Dir, relative)})
		}
	}
	for _, path := range b.expand(hostDir, a.Profile.Read...) {
		a.addReadOnly(path)
	}

	if a.setup.Expected && !b.Project.IsForMachine() {
		if dir, ok := b.vetCopy(hostDir); ok {
			a.History = dir.Path
		}
	}
	a.addOwnLogin()
}

// addReadOnly mounts something that the agent only reads, such as its skills.
func (a *agentPlanner) addReadOnly(path string) {
	b := a.b
	target, ok := b.vet(path)
	if !ok {
		return
	}

	// Rel cannot fail for two absolute paths.
	relative, _ := filepath.Rel(a.setup.Folder.OnHost, path)
	if filepath.IsLocal(relative) {
		place := a.inBox(relative)
		b.add(Mount{Kind: HostReadOnly, Path: place, Source: target.Path, Rule: a.rule})
		if place != target.Path {
			a.addRelativeLinkTargets(target.Path, place)
		}
	} else {
		b.bind(HostReadOnly, target, a.rule)
	}

	// People link their skills one by one from a dotfiles folder.
	for _, linked := range b.linkTargets(target.Path) {
		b.bind(HostReadOnly, linked, a.rule)
	}
}

// addRelativeLinkTargets is for a folder that is mounted at another path than its own. From there its relative links
// lead elsewhere, so their targets are mounted where they now lead.
func (a *agentPlanner) addRelativeLinkTargets(dir, mountedAt string) {
	for _, linked := range a.b.linkTargets(dir) {
		spelled := linked.Links[0].Target
		if filepath.IsAbs(spelled) {
			continue
		}
		place := filepath.Join(mountedAt, spelled)
		if hostfs.Within(place, a.b.Project.Dirs.Home) && !hostfs.Within(place, mountedAt) {
			a.b.add(Mount{Kind: HostReadOnly, Path: place, Source: linked.Path, Rule: a.rule})
		}
	}
}

// linkTargets returns where the links in a canonical folder lead, as far as vet allows.
func (b *builder) linkTargets(dir string) []hostfs.Resolved {
	var targets []hostfs.Resolved
	for _, entry := range b.Host.Tree.List(dir) {
		if entry.Type() != fs.ModeSymlink {
			continue
		}
		if target, ok := b.vet(filepath.Join(dir, entry.Name())); ok {
			targets = append(targets, target)
		}
	}
	return targets
}

// addOwnLogin says where the login comes from. Another machine never gets one. For an agent that reads its key from
// the login file, the file is a link to one in memory, so that the key does not reach the disk.
func (a *agentPlanner) addOwnLogin() {
	b := a.b
	login := a.Profile.Login
	if login.File == "" {
		return
	}
	a.Login = Transfer{From: b.copyableFile(a.setup.LoginPath()), To: filepath.Join(a.Dir, login.File)}
	if b.Project.IsForMachine() {
		a.Login.From = ""
	}

	if a.billedKey != "" && login.KeyField != "" {
		inMemory := filepath.Join(ownFiles, a.Profile.Name, login.File)
		b.add(Mount{Kind: Scratch, Path: filepath.Dir(inMemory), Rule: a.rule})
		b.add(a.loginMount(File, inMemory))
		b.addLink(a.inBox(login.File), inMemory, a.rule)
	}
}

// loginMount returns a login file that contains the project's key, or nothing.
func (a *agentPlanner) loginMount(kind Kind, path string) Mount {
	mount := Mount{Kind: kind, Path: path, Data: []byte("{}"), Mode: privateMode, Rule: a.rule}
	if a.billedKey != "" && a.Profile.Login.KeyField != "" {
		mount.Key = a.billedKey
		mount.KeyField = a.Profile.Login.KeyField
	}
	return mount
}

// shareFolder gives the box the host's own folder. Its settings are not boxenv's to change, so what has to differ in a
// box goes on the command line.
func (a *agentPlanner) shareFolder() {
	b := a.b
	keyIsInFile := false
	if dir, ok := b.vet(a.setup.Folder.OnHost); ok {
		b.bind(HostWritable, dir, BySharedHome.Rule())
		if a.OwnKey {
			keyIsInFile = a.hideSharedLogin()
		}
	}
	b.pass(BySharedHome.Rule(), a.Profile.DirVar)
	if !a.Running {
		return
	}

	args := a.Profile.SharedArgs
	if a.billedKey != "" && !keyIsInFile {
		args = slices.Concat(args, a.Profile.SharedKeyArgs)
	}
	b.plan.Args = slices.Concat(b.run.Command[:1], args, b.run.Command[1:])
}

// hideSharedLogin mounts over the login in the host's own folder, and reports whether there is one.
func (a *agentPlanner) hideSharedLogin() bool {
	dir := a.b.Host.Tree.Canonical(a.setup.Folder.OnHost)
	login := a.b.copyableFile(filepath.Join(dir, a.Profile.Login.File))
	if login == "" || !hostfs.Within(login, dir) {
		return false
	}
	a.b.add(a.loginMount(HiddenFile, login))
	return true
}

// spareMountPoints leaves out the agents' files over which a rule mounts the host's own. Replacing such a file in the
// box's home would drop that mount.
func (b *builder) spareMountPoints() {
	for i := range b.plan.Agents {
		one := &b.plan.Agents[i]
		one.Copies = slices.DeleteFunc(one.Copies, b.isMountPoint)
		one.Documents = slices.DeleteFunc(one.Documents, func(d Document) bool { return b.isMountPoint(d.Transfer) })
		if b.isMountPoint(one.Login) {
			one.Login = Transfer{}
		}
	}
}

func (b *builder) isMountPoint(file Transfer) bool {
	if file.To == "" {
		return false
	}
	path := filepath.Join(b.Project.Dirs.Home, file.To)
	mount := enclosing(b.plan.Mounts, path)
	return mount.Path == path && mount.Kind != Link
}
