package registry

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"boxenv/internal/base/plain"
)

// Source is one of a tool's files, or one of its variables.
type Source struct {
	Tool    string
	Name    string // ~/.npmrc or $GOPROXY
	Format  string // empty for a variable
	Content string
}

// Box is what the settings are rewritten for.
type Box struct {
	Env     map[string]string // the host's
	Keys    []string          // the project's
	Proxied bool              // it has to use boxenv's proxy
	// Placeholder returns what stands for a key that is sealed for a host, or else "". An empty host is any.
	Placeholder func(key, host string) string
	// Authority returns where the box finds a tool's file of CAs.
	Authority func(tool, path string) string
}

// Registry is one that a tool uses, on the host and in a box.
type Registry struct {
	Tool   string `json:"tool"`
	URL    string `json:"url"` // without credentials; or a word, such as Go's direct
	Source string `json:"source"`
}

// Copy is a source as a box may see it.
type Copy struct {
	Content  string
	Edited   bool     // a setting differs from the host's
	Secret   bool     // the host's holds a token, or what could be one
	Sealed   bool     // it holds a placeholder
	Withheld []string // the names of the settings that could be secrets
	Lost     bool     // a registry is among them, and now leads Nowhere
	Login    bool     // a registry's URL has one
	Proxy    bool     // a proxy was taken out
	Err      error
}

// Setup is what Bring has found.
type Setup struct {
	Copies     []Copy // one for each source
	Registries []Registry
	Tokens     []Token
}

// Bring rewrites sources, of which a tool's later ones outrank its earlier ones.
func Bring(tools map[string]Tool, sources []Source, box Box) Setup {
	s := &setup{Box: box, named: map[string]address{}, listed: map[string][]Registry{}}
	// A token may come before its registry, or lie in another file.
	for _, source := range sources {
		r := rewriter{setup: s, tool: tools[source.Tool], source: source}
		if len(r.tool.URLs) > 0 {
			_, _ = r.each(r.note) // The second pass reports it.
		}
	}
	for _, setting := range slices.Sorted(maps.Keys(s.listed)) {
		s.Registries = append(s.Registries, s.listed[setting]...)
	}
	for _, source := range sources {
		r := rewriter{setup: s, tool: tools[source.Tool], source: source}
		r.copy.Content, r.copy.Err = r.each(r.edit)
		s.Copies = append(s.Copies, r.copy)
	}
	return s.Setup
}

type setup struct {
	Setup
	Box

	addresses []address
	named     map[string]address    // by tool and name
	listed    map[string][]Registry // by tool and setting
}

// rewriter works on one source.
type rewriter struct {
	*setup

	tool   Tool
	source Source
	copy   Copy
}

func (r *rewriter) each(edit editor) (string, error) {
	if r.source.Format != "" {
		return formats[r.source.Format](r.source.Content, edit)
	}
	value, _ := edit(strings.TrimPrefix(r.source.Name, "$"), r.source.Content)
	return value, nil
}

func (r *rewriter) nameOf(name string) string { return r.source.Tool + " " + fold(name) }

func (r *rewriter) words(value string) []string {
	return strings.FieldsFunc(value, func(c rune) bool { return strings.ContainsRune(" \t\n"+r.tool.Separators, c) })
}

// note finds the registries.
func (r *rewriter) note(key, value string) (string, bool) {
	key = r.tool.short(key)
	name, isURL := match(r.tool.URLs, key)
	if !isURL || value == "" {
		return "", false
	}
	setting := r.nameOf(key)
	r.listed[setting] = slices.DeleteFunc(r.listed[setting], func(old Registry) bool { return old.Source != r.source.Name })
	value, secrets := r.expand(value)
	for i, word := range r.words(value) {
		found := Registry{Tool: r.source.Tool, URL: word, Source: r.source.Name}
		if a, ok := parseAddress(word); ok && !holds(a.rest, secrets) {
			r.addresses, r.named[r.nameOf(cmp.Or(strings.TrimSuffix(a.label, "="), name))] = append(r.addresses, a), a
			found.URL = a.with("")
		} else if !ok && strings.Contains(word, "://") {
			break // What follows may be the rest of a password.
		} else if i > 0 || word != r.tool.Direct {
			continue
		}
		r.listed[setting] = append(r.listed[setting], found)
	}
	return "", false
}

// edit decides on one setting.
func (r *rewriter) edit(key, value string) (string, bool) {
	edited, keep := r.decide(key, value)
	r.copy.Edited = r.copy.Edited || !keep || edited != value
	return edited, keep
}

func (r *rewriter) decide(key, value string) (string, bool) {
	t, short := r.tool, r.tool.short(key)
	value, secrets := r.expand(value)
	keep := false
	switch {
	case matches(short, t.Skip):
		return "", false
	case matches(short, t.Proxies) && r.Proxied:
		r.copy.Proxy = r.copy.Proxy || value != "" && value != "null" && value != "false"
		return "", false
	case key == "" || !sayable(key) && !matches(short, t.URLs):
		key = "a line that is no setting"
	case matches(short, t.Withheld):
	case value == "":
		return "", true
	case matches(short, t.Tokens, t.Base64, t.Pairs, t.Users):
		return r.credential(short, value)
	case matches(short, t.URLs):
		value, keep = r.urls(value)
	case matches(short, t.Authorities) && plain.Is("", value):
		value, keep = r.Authority(r.source.Tool, value), true
	case matches(short, t.Harmless):
		a, isURL := parseAddress(value)
		keep = !strings.Contains(value, "://") || isURL && a.user+a.password == ""
	default:
		keep = plain.Is(key, strings.ReplaceAll(strings.ReplaceAll(value, "${", ""), "}", ""))
	}
	if keep && !holds(value, secrets) {
		return value, true
	}
	if r.copy.Secret = true; !slices.Contains(r.copy.Withheld, key) {
		r.copy.Withheld = append(r.copy.Withheld, key)
	}
	if matches(short, t.URLs) {
		r.copy.Lost = true
		return Nowhere, true
	}
	return "", false
}

// urls takes the credentials out of a list of addresses, or puts placeholders there.
func (r *rewriter) urls(value string) (string, bool) {
	all := r.words(value)
	if slices.ContainsFunc(all, func(word string) bool {
		_, ok := parseAddress(word)
		return !ok && (strings.ContainsAny(word, "@:") || !readable(word) && !plain.Is("", word))
	}) {
		return "", false
	}
	var out strings.Builder
	for _, word := range all {
		between, rest, _ := strings.Cut(value, word)
		if a, ok := parseAddress(word); ok && a.user+a.password != "" {
			word, r.copy.Login = a.label+a.with(r.userinfo(a)), true
		}
		out.WriteString(between + word)
		value = rest
	}
	return out.String(), true
}

// expand fills in the host's variables, since a box lacks them, and returns the values of those with a secret's name.
// A reference to one of the project's keys stays, and so does one that the host could not fill in either.
func (r *rewriter) expand(value string) (_ string, secrets []string) {
	var out strings.Builder
	for r.tool.Reference != "" && r.source.Format != "" {
		before, rest, _ := strings.Cut(value, r.tool.Reference)
		inside, after, closed := strings.Cut(rest, "}")
		if !closed {
			break
		}
		name, fallback, _ := strings.Cut(inside, "-")
		name = strings.TrimRight(name, ":?")
		filling := cmp.Or(r.Env[name], fallback)
		switch isKey := slices.Contains(r.Keys, name); {
		case isKey && fallback != "":
			filling = r.tool.Reference + name + "}"
		case isKey || filling == "":
			filling = r.tool.Reference + inside + "}"
		case !plain.Is(name, "x"):
			secrets = append(secrets, filling)
		}
		out.WriteString(before + filling)
		value = after
	}
	return out.String() + value, secrets
}

func holds(text string, secrets []string) bool {
	return slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(text, secret) })
}
