package plan

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
)

// This file puts a note about the box among an agent's instructions, so that the agent asks for what it lacks and does
// not work around it.

const noteHeading = "# You run in a boxenv sandbox\n\n" +
	"The user has set these limits. When one is in your way, ask as below; do not work around it.\n\n"

// addNotes adds each expected agent's note files, with their templates as content. fillNotes fills those in.
func (b *builder) addNotes() {
	for _, a := range b.agents {
		if a.setup.Expected {
			a.addNote()
		}
	}
}

func (a *agentPlanner) addNote() {
	b := a.b
	note := a.Profile.Note
	for _, path := range slices.Sorted(maps.Keys(note.Files)) {
		if hostfs.Within(path, ownFiles) {
			b.addFile(path, note.Files[path], ByNote.Rule())
		} else {
			a.addNoteInEtc(path, note.Files[path])
		}
	}

	// A link in a shared folder would be made on the host.
	if !b.Policy.SharedHome {
		for path, target := range note.Links {
			b.addLink(a.inBox(path), target, a.rule)
		}
	}
	for name, value := range note.Set {
		if !b.isSet(name) {
			b.set(name, value, a.rule)
		}
	}
}

// addNoteInEtc puts the note where an administrator's instructions go, after any that are there. The path becomes a
// link to the text, because the wall's copy of /etc has to stay the same from run to run.
func (a *agentPlanner) addNoteInEtc(path, template string) {
	b := a.b
	dir := filepath.Dir(path)
	isFolderInEtc := hostfs.Within(filepath.Dir(dir), "/etc") && b.Host.Tree.Canonical(dir) == dir

	// Only Markdown can be added to the end of an administrator's file.
	existing, exists := b.vet(path)
	if !isFolderInEtc || exists && filepath.Ext(path) != ".md" {
		b.addGap(Gap{
			Fact:  a.Profile.Name + " is not told of its box, because " + path + " is taken",
			Fix:   "have its instructions name `boxenv status`",
			Agent: a.Profile.Name,
		})
		return
	}

	// The host's folder is read-only, so its entries are mounted one by one to make room for the link.
	b.mounts = slices.DeleteFunc(b.mounts, func(m Mount) bool { return m.Path == dir && m.Rule == a.rule })
	b.read(a.rule, without(b.Host.Tree.Glob(dir, "*"), []string{path})...)

	if exists {
		b.addExtendedFile(ownFiles+path, existing.Path, "\n\n"+template, ByNote.Rule())
	} else {
		b.addFile(ownFiles+path, template, ByNote.Rule())
	}
	b.addLink(path, ownFiles+path, a.rule)
}

// fillNotes comes last, since the note tells of all the rest.
func (b *builder) fillNotes() {
	for i, mount := range b.plan.Mounts {
		if mount.Rule.Kind != ByNote {
			continue
		}
		note := b.noteText()
		// Encoding cannot fail, since the value is only text.
		quoted, _ := json.Marshal(note)
		filled := strings.NewReplacer("{note}", note, "{quoted}", string(quoted)).Replace(string(mount.Data))
		b.plan.Mounts[i].Data = []byte(filled)
	}
}

func (b *builder) noteText() string {
	var note strings.Builder
	note.WriteString(noteHeading)
	for _, line := range b.Brief(b.plan, b.run) {
		note.WriteString("- " + text.Printable(line) + "\n")
	}
	return note.String()
}
