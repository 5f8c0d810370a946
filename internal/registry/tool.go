// Package registry rewrites the settings of package managers for a box. The same registries and the plain settings
// stay, and each token becomes the placeholder of a sealed key, or is left out. It does no I/O.
//
// It keeps the host's registry tokens out of boxes. So it works from an allowlist: a setting passes only if the tool's
// profile knows it, or if it is plainly no secret. Only Token.Value ever contains one. Start with Bring.
package registry

import "strings"

// Tool is the profile of one package manager. policy/profiles/registries.toml describes the fields.
type Tool struct {
	// These say where its settings are.
	Files []File   `toml:"files"`
	Env   []string `toml:"env"`

	// These say how it spells and treats them.
	Prefixes   []string `toml:"prefixes"`
	Reference  string   `toml:"reference"`
	Separators string   `toml:"separators"`
	Default    string   `toml:"default"`
	Direct     string   `toml:"direct"`
	DirectFix  string   `toml:"direct_fix"`
	ServesAll  bool     `toml:"serves_all"`
	CachesURLs bool     `toml:"caches_urls"`
	Encrypted  string   `toml:"encrypted"`

	// These list patterns for the names of settings, by what those contain.
	URLs        []string `toml:"urls"`
	Tokens      []string `toml:"tokens"`
	Base64      []string `toml:"base64"`
	Pairs       []string `toml:"pairs"`
	Users       []string `toml:"users"`
	Harmless    []string `toml:"harmless"`
	Withheld    []string `toml:"withheld"`
	Skip        []string `toml:"skip"`
	Proxies     []string `toml:"proxies"`
	Authorities []string `toml:"authorities"`

	// These say how it learns of boxenv's proxy and of that proxy's CA.
	AuthorityEnv []string `toml:"authority_env"`
	ProxyEnv     []string `toml:"proxy_env"`
	ProxyXML     string   `toml:"proxy_xml"`
	JavaOptions  string   `toml:"java_options"`
}

// File is one of a tool's settings files. policy/profiles/registries.toml describes the fields.
type File struct {
	Format string   `toml:"format"`
	From   []string `toml:"from"`
	Beside string   `toml:"beside"`
	To     string   `toml:"to"`
	Var    string   `toml:"var"`
	Each   string   `toml:"each"`
}

// Takes reports whether a variable is one of the tool's settings.
func (t Tool) Takes(variable string) bool { return matches(t.Env, variable) }

// withoutPrefix takes off what a setting's name starts with in a variable, or in a file's main section.
func (t Tool) withoutPrefix(key string) string {
	for _, prefix := range t.Prefixes {
		if len(key) > len(prefix) && sameName(key[:len(prefix)], prefix) {
			return key[len(prefix):]
		}
	}

	return key
}

// isCredential reports a setting that is all or part of a login.
func (t Tool) isCredential(key string) bool {
	for _, patterns := range [][]string{t.Tokens, t.Base64, t.Pairs, t.Users} {
		if matches(patterns, key) {
			return true
		}
	}

	return false
}

func matches(patterns []string, key string) bool {
	_, found := match(patterns, key)

	return found
}

// match finds the first pattern for a key, and returns what the pattern's one * stands for, if it has one.
func match(patterns []string, key string) (wild string, found bool) {
	for _, pattern := range patterns {
		start, end, hasStar := strings.Cut(pattern, "*")

		wildLength := len(key) - len(start) - len(end)
		if wildLength < 0 || wildLength > 0 && !hasStar {
			continue
		}

		wildEnd := len(start) + wildLength
		if sameName(key[:len(start)], start) && sameName(key[wildEnd:], end) {
			return key[len(start):wildEnd], true
		}
	}

	return "", false
}

// sameName compares two names of equal length as asVariable spells them. It allocates nothing, since every variable of
// every launch comes through here.
func sameName(a, b string) bool {
	for i := range len(a) {
		if asVariableRune(rune(a[i])) != asVariableRune(rune(b[i])) {
			return false
		}
	}

	return true
}

// asVariable spells a name as a variable would, so that index-url and INDEX_URL are the same.
func asVariable(name string) string { return strings.Map(asVariableRune, name) }

func asVariableRune(r rune) rune {
	switch {
	case r >= 'a' && r <= 'z':
		return r - 'a' + 'A'
	case r == '-', r == '.':
		return '_'
	default:
		return r
	}
}
