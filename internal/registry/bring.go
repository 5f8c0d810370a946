package registry

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Source is one of a tool's files, or one of its variables.
type Source struct {
	Tool string
	// Name is what messages call it, such as ~/.npmrc or $GOPROXY.
	Name string
	// Format is a File's. It is empty for a variable.
	Format  string
	Content string
}

// Box is what the settings are rewritten for.
type Box struct {
	// Env has the host's variables.
	Env map[string]string
	// Keys lists the names of the project's keys.
	Keys []string
	// Proxied reports that the box has to use boxenv's proxy, and so cannot use one of the host's.
	Proxied bool
	// Placeholder returns what stands for a key that is sealed for a host, or else "". An empty host is any.
	Placeholder func(key, host string) string
	// Authority returns where the box finds a tool's file of CAs.
	Authority func(tool, path string) string
}

// Registry is one that a tool uses, on the host and in a box.
type Registry struct {
	Tool string `json:"tool"`
	// URL has no credentials. It can also be the tool's word for using no registry, such as Go's "direct".
	URL    string `json:"url"`
	Source string `json:"source"`
}

// Copy is a source as a box may see it.
type Copy struct {
	Content string
	// Edited reports that some setting differs from the host's.
	Edited bool
	// Secret reports that the host's has a token, or what could be one.
	Secret bool
	// Sealed reports that the copy has a placeholder.
	Sealed bool
	// Withheld lists the names of the settings that were left out because they could be secrets.
	Withheld []string
	// Lost reports that a registry is among those, and now leads Nowhere.
	Lost bool
	// Login reports that a registry's URL has a login in it.
	Login bool
	// Proxy reports that a proxy was taken out.
	Proxy bool
	// Err is why the source cannot be read. It quotes nothing of it.
	Err error
}

// Setup is what Bring has found.
type Setup struct {
	// Copies has one for each source, in the same order.
	Copies     []Copy
	Registries []Registry
	Tokens     []Token
}

// Bring rewrites sources for a box. Of a tool's sources, the later ones outrank the earlier ones.
func Bring(tools map[string]Tool, sources []Source, box Box) Setup {
	all := &findings{named: map[toolName]address{}, inUse: map[toolName][]Registry{}}

	// All registries are found first, since a token may come before its registry, or lie in another file.
	for _, source := range sources {
		r := rewriter{findings: all, box: box, tool: tools[source.Tool], source: source}
		if len(r.tool.URLs) > 0 {
			// The second pass reports a source that cannot be read.
			_, _ = r.editEach(r.noteRegistries)
		}
	}

	var copies []Copy
	for _, source := range sources {
		r := rewriter{findings: all, box: box, tool: tools[source.Tool], source: source}
		r.copy.Content, r.copy.Err = r.editEach(r.edit)
		copies = append(copies, r.copy)
	}

	return Setup{Copies: copies, Registries: all.registries(), Tokens: all.tokens}
}

// findings is what has been found in all the sources so far.
type findings struct {
	// addresses lists those of every registry that a setting names, even one that a later source overrides.
	addresses []address
	// named has those addresses by the name through which a login refers to them. A tool's main registry has "".
	named map[toolName]address
	// inUse has the registries by the setting that lists them, from the last source that has that setting.
	inUse  map[toolName][]Registry
	tokens []Token
}

// toolName is a name that means something only to one tool. See rewriter.ownName.
type toolName string

func (f *findings) registries() []Registry {
	var registries []Registry
	for _, setting := range slices.Sorted(maps.Keys(f.inUse)) {
		registries = append(registries, f.inUse[setting]...)
	}

	return registries
}

// rewriter works on one source.
type rewriter struct {
	*findings

	box    Box
	tool   Tool
	source Source
	copy   Copy
}

// ownName qualifies the name of a setting or a registry with the source's tool. It is the same for a file's spelling of
// the name and a variable's.
func (r *rewriter) ownName(name string) toolName {
	return toolName(r.source.Tool + " " + asVariable(name))
}

// editEach calls edit for each setting of the source, and returns the source as it is then.
func (r *rewriter) editEach(edit editor) (string, error) {
	if r.source.Format != "" {
		return formats[r.source.Format](r.source.Content, edit)
	}

	// A variable that is not to stay becomes empty.
	value, _ := edit(strings.TrimPrefix(r.source.Name, "$"), r.source.Content)

	return value, nil
}

// noteRegistries is the editor that notes the registries which a setting names. It keeps no setting.
func (r *rewriter) noteRegistries(key, value string) (string, bool) {
	key = r.tool.withoutPrefix(key)

	name, isURL := match(r.tool.URLs, key)
	if !isURL || value == "" {
		return "", false
	}

	// A source replaces what earlier ones gave to the setting, but adds to its own, as the items of a list do.
	setting := r.ownName(key)
	isFromEarlier := func(old Registry) bool { return old.Source != r.source.Name }
	r.inUse[setting] = slices.DeleteFunc(r.inUse[setting], isFromEarlier)

	for _, url := range r.noteAddresses(name, value) {
		r.inUse[setting] = append(r.inUse[setting], Registry{Tool: r.source.Tool, URL: url, Source: r.source.Name})
	}

	return "", false
}

// noteAddresses notes the addresses in the value of a setting for the registry with this name, and returns those that
// may be shown.
func (r *rewriter) noteAddresses(name, value string) []string {
	value, secrets := r.expand(value)

	var urls []string
	for i, word := range r.addressWords(value) {
		a, ok := parseAddress(word)

		switch {
		case ok && !containsAny(a.rest, secrets):
			label := strings.TrimSuffix(a.label, "=")
			r.addresses = append(r.addresses, a)
			r.named[r.ownName(cmp.Or(label, name))] = a
			urls = append(urls, a.withLogin(""))
		case !ok && strings.Contains(word, "://"):
			// A password may have a separator in it, so the words that follow may be the rest of that.
			return urls
		case i == 0 && word == r.tool.Direct:
			// Later in the list, this is only the fallback.
			urls = append(urls, word)
		}
	}

	return urls
}

// addressWords splits a list of addresses.
func (r *rewriter) addressWords(value string) []string {
	separators := " \t\n" + r.tool.Separators

	return strings.FieldsFunc(value, func(c rune) bool { return strings.ContainsRune(separators, c) })
}
