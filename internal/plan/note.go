package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/network/netrule"
	"boxenv/internal/policy"
)

// Brief says in a few lines what a box can do, and how it asks for more.
func (s Inputs) Brief(p Plan, run Run) []string {
	few := func(items []string) string { return strings.Join(ui.Few(items), ", ") }
	files := few(s.Writable()) + " can be written; the user can undo that. What the host would run by itself, such as git hooks, " +
		".envrc and editor tasks, is read-only, or is taken back within seconds to wait for their review."
	if run.Draft != nil {
		files = "this is a draft: writes to " + s.Project.Root + " work, and stay aside until the user applies them."
	} else if !run.Writable {
		files = s.Project.Root + " is READ-ONLY, because the user has work that is not pushed. " + map[bool]string{
			false: "Run `boxenv request write` before you change it.", true: "Only a new run can change it.",
		}[s.Policy.GVisor]
	}
	if s.Project.IsForMachine() {
		files += " It runs on another machine, from which what git ignores does not come back."
	}
	lines := []string{
		"Files: " + files + " Your home is this project's own, and the user's other files are absent.",
		"Network: " + briefNetwork(p.Net, few),
	}
	if len(p.Routes) > 0 {
		fetch := map[bool]string{true: "fetch and pull work through the host", false: "fetch is off"}[s.Policy.Fetches()]
		lines = append(lines, "Git: "+fetch+"; "+map[policy.Push]string{
			policy.PushAsk:      "push waits for the user to agree, and is never forced.",
			policy.PushBranches: "push is never forced, and waits for the user if it is to the default branch or a tag.",
			policy.PushNo:       "push is off.",
		}[s.Policy.Pushes()])
	}
	if len(run.Keys) > 0 {
		lines = append(lines, "Keys, as variables: "+few(run.Keys)+".")
	}
	if len(run.Sealed) > 0 {
		lines = append(lines, "Sealed: "+few(slices.Sorted(maps.Keys(run.Sealed)))+". Each holds a placeholder that works at its own hosts.")
	}
	if len(p.Hidden) > 0 {
		lines = append(lines, "Hidden: "+few(p.Hidden)+".")
	}
	var confined []string
	for _, one := range p.Inners {
		confined = append(confined, one.Name+map[bool]string{true: " when it installs"}[len(one.Commands) > 0])
	}
	if len(confined) > 0 {
		lines = append(lines, "In an inner box, with fewer keys and hosts and a loopback of its own: "+few(confined)+".")
	}
	for _, gap := range p.Gaps[:min(len(p.Gaps), 10)] {
		lines = append(lines, "Unlike the host: "+gap.Fact+".")
	}
	return append(lines, "For more, run `boxenv request write | read PATH | host HOST | port N --why REASON`. It waits up to 5 minutes for "+
		"the user, and exits with 0 if granted. `boxenv status` shows all this as it is now, and `boxenv explain PATH` says why a path is missing.")
}

func briefNetwork(net Net, few func([]string) string) string {
	var allowed []string
	for _, rule := range net.Allow {
		allowed = append(allowed, rule.String())
	}
	for _, port := range net.HostPorts {
		allowed = append(allowed, fmt.Sprint("the host's port ", port))
	}
	switch {
	case net.Mode == netrule.Open:
		return "open."
	case net.Mode == netrule.None:
		return "none."
	case net.Mode == netrule.Public:
		allowed = slices.Insert(allowed, 0, "public hosts")
	case len(allowed) == 0:
		allowed = []string{"the hosts that the user allows"}
	}
	return "only " + few(allowed) + ", by TCP. Any other name does not resolve."
}

// addNotes makes the files that fillNotes fills.
func (b *builder) addNotes(agents []*agentPlanner) {
	for _, a := range agents {
		if !a.expected() {
			continue
		}
		for _, path := range slices.Sorted(maps.Keys(a.Profile.Note.Files)) {
			a.addNote(path, a.Profile.Note.Files[path])
		}
		for path, target := range a.Profile.Note.Links {
			if !b.Policy.SharedHome {
				b.add(Mount{Kind: Link, Path: a.inBox(path), Source: target}, a.rule)
			}
		}
		for name, value := range a.Profile.Note.Set {
			if _, taken := b.plan.Env[name]; !taken {
				b.set(name, value, a.rule)
			}
		}
	}
}

// addNote keeps the text out of /etc, whose copy has to stay the same from run to run.
func (a agentPlanner) addNote(path, content string) {
	if hostfs.Within(path, ownFiles) {
		a.addFile(path, "", content, noteRule)
		return
	}
	dir := filepath.Dir(path)
	own, exists := a.vet(path)
	if !hostfs.Within(filepath.Dir(dir), "/etc") || a.Host.Tree.Canonical(dir) != dir || exists && filepath.Ext(path) != ".md" {
		a.gap(Gap{Fact: a.Profile.Name + " is not told of its box, because " + path + " is taken", Fix: "have its instructions name `boxenv status`"})
		return
	}
	source := ""
	if exists {
		source, content = own.Path, "\n\n"+content
	}
	a.mounts = slices.DeleteFunc(a.mounts, func(m Mount) bool { return m.Path == dir && m.Rule == a.rule })
	a.read(a.rule, slices.DeleteFunc(a.Host.Tree.Glob(dir, "*"), func(entry string) bool { return entry == path })...)
	a.addFile(ownFiles+path, source, content, noteRule)
	a.add(Mount{Kind: Link, Path: path, Source: ownFiles + path}, a.rule)
}

const noteRule = "the note to the agent"

// fillNotes comes last, since it tells of all the rest.
func (b *builder) fillNotes() {
	for i := range b.plan.Mounts {
		if m := &b.plan.Mounts[i]; m.Rule == noteRule {
			note := "# You run in a boxenv sandbox\n\nThe user has set these limits. When one is in your way, ask as below; do not work around it.\n\n"
			for _, line := range b.Brief(b.plan, b.Run) {
				note += "- " + text.Printable(line) + "\n"
			}
			quoted, _ := json.Marshal(note) // Text always encodes.
			m.Data = []byte(strings.NewReplacer("{note}", note, "{quoted}", string(quoted)).Replace(string(m.Data)))
		}
	}
}
