// Package registry rewrites the settings of package managers for a box. The same registries and the plain
// settings stay, and each token becomes the placeholder of a sealed key, or is left out. It does no I/O.
package registry

import (
	"slices"
	"strings"
)

// Tool is described in policy/profiles/registries.toml.
type Tool struct {
	Files []File   `toml:"files"`
	Env   []string `toml:"env"`

	Prefixes   []string `toml:"prefixes"`
	Reference  string   `toml:"reference"`
	Separators string   `toml:"separators"`
	Default    string   `toml:"default"`
	Direct     string   `toml:"direct"`
	DirectFix  string   `toml:"direct_fix"`
	ServesAll  bool     `toml:"serves_all"`
	CachesURLs bool     `toml:"caches_urls"`
	Encrypted  string   `toml:"encrypted"`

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

	AuthorityEnv []string `toml:"authority_env"`
	ProxyEnv     []string `toml:"proxy_env"`
	ProxyXML     string   `toml:"proxy_xml"`
	JavaOptions  string   `toml:"java_options"`
}

// File is one of a tool's files.
type File struct {
	Format string   `toml:"format"`
	From   []string `toml:"from"`
	Beside string   `toml:"beside"`
	To     string   `toml:"to"`
	Var    string   `toml:"var"`
	Each   string   `toml:"each"`
}

// Takes reports whether a variable is one of the tool's settings.
func (t Tool) Takes(variable string) bool {
	_, ok := match(t.Env, variable)
	return ok
}

// short takes off what a setting's name starts with in a variable, or in a file's main section.
func (t Tool) short(key string) string {
	for _, prefix := range t.Prefixes {
		if len(key) > len(prefix) && same(key[:len(prefix)], prefix) {
			return key[len(prefix):]
		}
	}
	return key
}

// match finds a pattern for a key, and returns what its one * stands for.
func match(patterns []string, key string) (string, bool) {
	for _, pattern := range patterns {
		start, end, wild := strings.Cut(pattern, "*")
		if rest := len(key) - len(end); rest >= len(start) && (wild || rest == len(start)) &&
			same(key[:len(start)], start) && same(key[rest:], end) {
			return key[len(start):rest], true
		}
	}
	return "", false
}

func matches(key string, lists ...[]string) bool {
	return slices.ContainsFunc(lists, func(patterns []string) bool {
		_, ok := match(patterns, key)
		return ok
	})
}

// same compares names as fold spells them. Every variable of every launch comes through here, so it allocates nothing.
func same(a, b string) bool {
	for i := range len(a) {
		if foldRune(rune(a[i])) != foldRune(rune(b[i])) {
			return false
		}
	}
	return true
}

// fold spells a name as a variable would.
func fold(name string) string { return strings.Map(foldRune, name) }

func foldRune(r rune) rune {
	switch {
	case r >= 'a' && r <= 'z':
		return r - 'a' + 'A'
	case r == '-', r == '.':
		return '_'
	}
	return r
}
