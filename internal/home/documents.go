package home

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/plan"
	"boxenv/internal/policy"
)

// This file merges an agent's settings files, its documents, from the host into the home.

// projectsKey names the table in which a document has an entry for each project, by its path.
const projectsKey = "projects"

// merge brings into the box's document what has changed in the host's since the last launch. What the agent has saved
// in the box stays, so that it does not ask its questions again.
func (h *Home) merge(r *record, agent plan.Agent, document plan.Document, keys map[string]string) error {
	host, err := hostView(agent, document)
	if err != nil {
		return err
	}

	lastGiven := r.Documents[document.To]

	box, err := h.readDocument(document.To)
	if err != nil {
		// The box has none that can be read, so it starts afresh and gets everything.
		if err := h.clear(document.To); err != nil {
			return err
		}
		box = table{}
		lastGiven = nil
	}
	original := fmt.Sprint(box)

	given := applyChanges(box, host, lastGiven)
	if agent.Profile.Login.AccountIn == document.File {
		nameAccount(r, agent, host, box)
	}
	overlay(box, required(agent, document, box, keys))

	// A file that needs no change keeps its layout and comments. Sprint sorts the keys of a map.
	if fmt.Sprint(box) != original {
		if err := h.writeDocument(document.To, box); err != nil {
			return err
		}
	}
	r.Documents[document.To] = given

	return nil
}

func (h *Home) readDocument(path string) (table, error) {
	data, err := h.read(path, maxFile)
	if err != nil {
		return nil, err
	}

	return policy.DecodeTable(path, data)
}

func (h *Home) writeDocument(path string, document table) error {
	data, err := encode(path, document)
	if err != nil {
		return err
	}

	return h.write(path, data, 0o600)
}

// applyChanges does to box what has happened to host since its leaves had the digests in lastGiven.
// It returns the digests that they have now.
func applyChanges(box, host table, lastGiven map[string]string) map[string]string {
	digests := map[string]string{}
	changed := table{}

	for path, leaf := range flatten(host) {
		// Records keep these digests, so a change of this format would overwrite what agents have saved in boxes.
		digests[path] = digest(fmt.Appendf(nil, "%#v", leaf))

		if digests[path] != lastGiven[path] {
			changed[path] = leaf
		}
	}

	for path := range lastGiven {
		if _, stillThere := digests[path]; !stillThere {
			remove(box, strings.Split(path, separator))
		}
	}
	putLeaves(box, changed)

	return digests
}

// hostView returns the part of the host's document that this project may see, as the box needs it.
func hostView(agent plan.Agent, document plan.Document) (table, error) {
	if document.From == "" {
		return table{}, nil
	}

	data, err := readHostFile(document.From, maxFile)
	if err != nil {
		return nil, err
	}

	host, err := policy.DecodeTable(document.To, data)
	if err != nil {
		// The parser's own message may quote a secret.
		format := strings.ToUpper(strings.TrimPrefix(filepath.Ext(document.To), "."))
		return nil, fmt.Errorf("%s is not valid %s; repair it", document.From, format)
	}

	view := visiblePart(host, document, agent.Projects)
	if agent.OwnKey {
		removeLoginEntries(view, document)
	}
	passKeys(view, document.Servers, agent.ServerKeys)

	// The agent's folder has another real path in the box, so the entries that go by such a path get a twin.
	if entries, isTable := policy.Lookup(view, document.ByPath).(table); isTable {
		for path, entry := range maps.Clone(entries) {
			entries[agent.Paths.Apply(path)] = entry
		}
	}

	return view, nil
}

// visiblePart leaves out the entries of other projects, and what the document's profile does not ask for.
func visiblePart(host table, document plan.Document, projects []string) table {
	view := table{}

	for name, value := range host {
		isListed := slices.Contains(document.Only, name) || slices.Contains(document.Login, name)

		switch {
		case name == projectsKey:
			all, _ := value.(table)
			view[name] = entriesOf(all, projects)
		case document.Only == nil || isListed:
			view[name] = value
		default:
			// A switch or a number can give away nothing of another project, so those pass unlisted.
			switch value.(type) {
			case bool, json.Number:
				view[name] = value
			}
		}
	}

	return view
}

func entriesOf(all table, projects []string) table {
	own := table{}
	for _, path := range projects {
		if entry, found := all[path]; found {
			own[path] = entry
		}
	}

	return own
}

// removeLoginEntries takes out what belongs to the host's login, for a box that does not get that.
func removeLoginEntries(view table, document plan.Document) {
	for _, entry := range document.Login {
		path, value, hasValue := strings.Cut(entry, "=")
		if !hasValue || policy.Lookup(view, path) == value {
			remove(view, strings.Split(path, "."))
		}
	}
}

// passKeys has the agent hand the project's keys to the MCP servers that it starts. Only their names are written.
func passKeys(view table, profile policy.ServerTable, keys []string) {
	servers, _ := view[profile.At].(table)

	for _, entry := range servers {
		// A server without a command is a remote one, which the agent does not start.
		server, _ := entry.(table)
		if server["command"] == nil {
			continue
		}

		for _, name := range slices.Concat(keys, profile.Also) {
			passVariable(server, profile, name)
		}
	}
}

// passVariable has a server get a variable, unless it does already.
func passVariable(server table, profile policy.ServerTable, name string) {
	env, _ := server["env"].(table)
	list, _ := server[profile.List].([]any)
	if env[name] != nil || slices.Contains(list, any(name)) {
		return
	}

	if profile.List != "" {
		server[profile.List] = append(list, name)
		return
	}

	// Without the dash, Gemini fills the value in as it reads the file, and later saves it there.
	reference := "${" + profile.Prefix + name + "-}"
	overlay(server, table{"env": table{name: reference}})
}

// required returns what has to be set in the box's document for the agent to start without questions.
func required(agent plan.Agent, document plan.Document, box table, keys map[string]string) table {
	all := table{}
	overlay(all, document.Set)

	if document.Project != nil {
		for _, path := range agent.Projects {
			// The agent sees a path that is not UTF-8 with replacement characters, and files it so.
			asFiled := strings.ToValidUTF8(path, "\uFFFD")
			overlay(all, table{projectsKey: table{asFiled: document.Project}})
		}
	}

	if agent.Running {
		approveKey(all, box, document.ApproveKey, keys[document.ApproveKey.Name])
	}

	return all
}

// approveKey adds to required the list by which the agent knows that it may use a key, unless the box's has that key.
func approveKey(required, box table, approval policy.KeyApproval, key string) {
	// A key that is no longer than its tail would be written whole, so the agent is left to ask.
	if len(key) <= approval.Tail {
		return
	}
	tail := key[len(key)-approval.Tail:]

	path := strings.Join(approval.At, separator)
	approved := fmt.Sprint(flatten(box)[path])
	if !strings.Contains(approved, tail) {
		putLeaves(required, table{path: []string{tail}})
	}
}
