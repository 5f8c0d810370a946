package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/agent"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/policy"
)

// This file is the one way by which a path that an agent's hooks, servers or instructions name gets into a box. The
// agent package guesses which paths those are. Whatever it proposes, a path comes only read-only, and only if
// objection finds nothing against it.

// namedFile is the host's file for a path that an agent's set-up names.
type namedFile struct {
	need agent.Need
	// path is spelled as in the box.
	path   string
	target hostfs.Resolved
}

func (f namedFile) rule() Rule { return ByAgentNeed.For(f.need.What) }

// Propose decides on one proposal.
func (v agentView) Propose(p agent.Proposal) bool {
	file, exists := v.find(p.Need, p.Path)
	if !exists {
		if p.Kind == agent.Redirect {
			v.redirectImport(p)
		}
		return false
	}

	isTrusted := v.IsTrusted(p.Chain)
	switch p.Kind {
	case agent.ShowFile:
		return v.show(file)
	case agent.ShowTree:
		return v.showTree(file)
	case agent.ShowLinks:
		if isTrusted || v.isInBox(file) {
			v.addLinksTo(file)
		}
	case agent.ShowToolchain:
		if isTrusted && !file.target.Touches(v.b.untrusted) && !v.b.visible(file.target.Path) {
			v.b.addKnownToolchain(file.target.Path)
		}
	case agent.ShowLibraries:
		if isTrusted && v.isInBox(file) {
			v.b.addProgram(file.target.Path, file.rule())
		}
	case agent.LeaveOut:
		v.leaveOut(file, p.Why)
	case agent.Redirect:
		// The host has a file of its own there, so no link may take its place.
	}
	return false
}

// hostPath spells a path of the box's as the host does. The two differ only inside an agent's folder.
func (v agentView) hostPath(path string) string {
	for _, a := range v.b.agents {
		if onHost := a.setup.Folder.HostPath(path); onHost != path {
			return onHost
		}
	}
	return path
}

// find returns the host's file for a path. It finds nothing where the box has something of its own, such as /dev/null
// or /tmp. The home is found all the same, as is whatever the user has typed, so that they are told why it stays out.
func (v agentView) find(need agent.Need, path string) (namedFile, bool) {
	b := v.b
	if hostfs.WithinAny(path, []string{"/dev", "/proc"}) {
		return namedFile{}, false
	}
	target, err := b.Host.Tree.Resolve(v.hostPath(path))
	if err != nil {
		return namedFile{}, false
	}
	if b.TooWide(target.Path) && target.Path != b.Project.Dirs.Home && !need.Typed {
		return namedFile{}, false
	}
	return namedFile{need: need, path: path, target: target}, true
}

// isInBox reports whether the box has a file: as it is, as a copy, or in a folder that is mounted at another path.
func (v agentView) isInBox(file namedFile) bool {
	if v.b.visible(file.target.Path) || v.isCopied(file.path) {
		return true
	}
	mount := v.b.mountAt(file.path)
	if mount.Kind != HostReadOnly || mount.Source == mount.Path {
		return false
	}
	return mount.Source+file.path[len(mount.Path):] == file.target.Path
}

// isCopied reports a path at which the box's home gets a copy of an agent's file.
func (v agentView) isCopied(path string) bool {
	home := v.b.Project.Dirs.Home
	for _, a := range v.b.agents {
		for _, file := range a.Copies {
			if filepath.Join(home, file.To) == path {
				return true
			}
		}
		for _, document := range a.Documents {
			if filepath.Join(home, document.To) == path {
				return true
			}
		}
	}
	return false
}

// isSecret reports a file that is hidden, or that has the name of a secret at either end of its links.
func (v agentView) isSecret(file namedFile) bool {
	b := v.b
	return b.hasSecretName(file.path) || b.hasSecretName(file.target.Path) || b.hides.contain(file.target.Path)
}

// objection returns why a file may not come into the box, or "".
func (v agentView) objection(file namedFile) string {
	b := v.b
	target := file.target
	switch {
	case v.isSecret(file):
		return "it is kept from boxes as a secret"
	case !v.IsTrusted(file.need.Chain):
		return "a box could have written " + b.PathRule(v.hostPath(file.need.NamedIn)) + ", which names it"
	case v.isTouchedByBox(file):
		return "a box has been able to write there"
	case b.TooWide(target.Path), b.isSkipped(target.Path), !isFileOrFolder(target.Info):
		return "no box can have that"
	case containsAny(target.Path, b.AgentDirs()):
		return "it holds an agent's login and other projects' sessions"
	}
	return ""
}

// isTouchedByBox reports a file that a box could have written, or led the way to. A folder that the user has typed may
// well be another project, so for that only the links on the way count.
func (v agentView) isTouchedByBox(file namedFile) bool {
	for _, link := range file.target.Links {
		if hostfs.WithinAny(link.Path, v.b.untrusted) {
			return true
		}
	}
	return !file.need.Typed && file.target.Touches(v.b.untrusted)
}

// show makes a file or a folder readable, or says why not. It reports whether the box has it.
func (v agentView) show(file namedFile) bool {
	if !v.isInBox(file) {
		if why := v.objection(file); why != "" {
			v.sayLacking(file, why)
			return false
		}
		v.b.add(hostMount(HostReadOnly, file.target.Path, file.rule()))
	}
	v.addLinksTo(file)
	return true
}

// showTree is show, and hides the files in a folder that are named like secrets.
func (v agentView) showTree(file namedFile) bool {
	wasInBox := v.isInBox(file)
	if !v.show(file) {
		return false
	}
	if wasInBox || !file.target.Info.IsDir() {
		return true
	}

	if hidden := v.hideSecretsIn(file.target.Path); len(hidden) > 0 {
		v.Say(agent.Finding{
			Fact: fmt.Sprintf("%s comes without %s", file.need.What, fewOf(hidden)),
			Fix: "`boxenv keys import FILE` makes keys of a .env file, and " +
				policy.Command("files.show", "FILE") + " shows a file",
		})
	}
	if file.need.Typed {
		folder := v.b.PathRule(file.target.Path)
		v.Say(agent.Finding{
			Fact: fmt.Sprintf("%s %s is read-only in the box", file.need.What, folder),
			Fix:  "if a box may change it, run " + policy.Command("files.write", folder),
		})
	}
	return true
}

// hideSecretsIn hides the files in a folder that are named like secrets, and returns them as the user would write
// them. The project may lie in the folder, and has its own rules.
func (v agentView) hideSecretsIn(dir string) []string {
	b := v.b
	if hostfs.WithinAny(dir, b.writable) {
		return nil
	}
	enter := func(dir string) bool { return filepath.Base(dir) != ".git" && !hostfs.WithinAny(dir, b.writable) }

	var hidden []string
	for _, path := range b.filesIn(dir, secretDepth, enter) {
		if b.isSecretData(path) && !slices.Contains(b.shown(), path) {
			b.hide(path, BySecretNames.Rule())
			hidden = append(hidden, b.PathRule(path))
		}
	}
	return hidden
}

// leaveOut tells the user of a file that is not to come. If the box has it anyway, it gets the links that lead there.
func (v agentView) leaveOut(file namedFile, why string) {
	if v.isInBox(file) {
		v.addLinksTo(file)
	} else {
		v.sayLacking(file, why)
	}
}

// sayLacking tells the user of a file that the box does not get. Every launch says so if a safety hook cannot run
// without it, or if the user has typed it.
func (v agentView) sayLacking(file namedFile, why string) {
	need := file.need
	fix := v.Advise(need, file.path)
	if v.b.TooWide(file.target.Path) {
		fix = "name a folder inside it"
	}
	v.Say(agent.Finding{
		Fact:   fmt.Sprintf("%s needs %s, which is not in the box: %s", need.What, v.b.PathRule(file.target.Path), why),
		Fix:    fix,
		Repeat: need.Typed || need.Guards && !file.target.Info.IsDir(),
	})
}

// addLinksTo adds the links that lead to a file. Where the box has something of its own in the place of one, or
// spells the path in another way than the host, a single link leads there instead.
func (v agentView) addLinksTo(file namedFile) {
	hostPath := v.hostPath(file.path)
	isReachable := hostPath == file.path
	for _, link := range file.target.Links {
		if v.isTaken(link.Path) {
			isReachable = false
		} else {
			v.b.addLink(link.Path, link.Target, file.rule())
		}
	}
	if !isReachable {
		v.redirect(file.path, v.b.canonicalFolder(hostPath), file.rule())
	}
}

// isTaken reports a path at which the box cannot have the host's link.
func (v agentView) isTaken(path string) bool {
	b := v.b
	for _, mount := range b.mounts {
		if mount.Kind != Link && hostfs.Within(mount.Path, path) {
			return true
		}
	}
	for _, a := range b.agents {
		if hostfs.Within(a.setup.Folder.InBox, path) {
			return true
		}
	}
	return v.isCopied(path) || hostfs.WithinAny(path, b.secretPaths)
}

// redirectImport has a path that the host lacks lead to a file that the box has.
func (v agentView) redirectImport(p agent.Proposal) {
	if v.IsTrusted(p.Chain) && v.b.visible(v.b.Host.Tree.Canonical(p.To)) {
		v.redirect(p.Path, p.To, ByAgentNeed.For(p.What))
	}
}

// redirect adds a link, if its path is a free one in the box's home. It replaces the links that were to lie below it.
func (v agentView) redirect(path, to string, rule Rule) {
	b := v.b
	if path == to || !b.inOwnHome(path) || v.isCopied(path) {
		return
	}
	b.mounts = slices.DeleteFunc(b.mounts, func(m Mount) bool { return m.Kind == Link && hostfs.Within(m.Path, path) })
	b.addLink(path, to, rule)
}

// fewOf lists the first few of items in a sentence.
func fewOf(items []string) string { return strings.Join(ui.Few(items), ", ") }
