package registry

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"boxenv/internal/base/keyrule"
	"boxenv/internal/base/plain"
	"boxenv/internal/network/netrule"
)

// Token is a secret with which a tool logs in to a registry.
type Token struct {
	Tool, Source string
	Host         string // with its port, unless that is 443; empty if only a project's own files could tell
	Name         string // of its registry, if there is no Host
	Key          string // the key that is to hold it
	Value        string // empty if it is encrypted, or the settings name a variable that is a key or is unset

	Given     bool   // the settings name the key themselves
	Sealed    bool   // a box can use it
	Idle      bool   // no registry is known to need it
	Encrypted bool   // only its tool can read it
	Problem   string // why it cannot be sealed
}

// Place is the token's host, or else its registry's name.
func (t Token) Place() string { return cmp.Or(t.Host, t.Name) }

// credential decides on a setting that is all or part of a login.
func (r *rewriter) credential(key, value string) (string, bool) {
	if name, ok := match(r.tool.Users, key); ok {
		return r.user(r.locate(name), value)
	}
	name, _ := match(slices.Concat(r.tool.Tokens, r.tool.Base64, r.tool.Pairs), key)
	token := r.locate(name)
	scheme, rest, _ := strings.Cut(value, " ")
	decoded, err := base64.StdEncoding.DecodeString(value)
	switch {
	case r.reference(value) != "":
	case matches(key, r.tool.Pairs):
		return r.pair(token, value)
	case matches(key, r.tool.Base64) && err == nil:
		value, ok := r.secret(token, string(decoded))
		return encode(value), ok
	case strings.EqualFold(scheme, "Basic"): // Some tools send the value as their whole header.
		value, ok := r.pair(token, rest)
		return scheme + " " + value, ok
	case strings.EqualFold(scheme, "Bearer"):
		value, ok := r.secret(token, rest)
		return scheme + " " + value, ok
	}
	return r.secret(token, value)
}

// pair decides on user:password, which may be in base64.
func (r *rewriter) pair(token Token, value string) (string, bool) {
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && strings.Contains(string(decoded), ":") {
		value, ok := r.pair(token, string(decoded))
		return encode(value), ok
	}
	user, password, isPair := strings.Cut(value, ":")
	if !isPair {
		return r.secret(token, value)
	}
	user, password, ok := r.login(token, user, password)
	return user + ":" + password, ok
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// userinfo is what goes before an address's host.
func (r *rewriter) userinfo(a address) string {
	user, password, ok := r.login(r.tokenAt(a), a.user, a.password)
	escape := func(part string) string {
		if r.reference(part) != "" {
			return part
		}
		return url.User(part).String()
	}
	if !ok {
		return ""
	}
	return escape(user) + ":" + escape(password) + "@"
}

// login decides on a user and a password. Without a password, the user is the token.
func (r *rewriter) login(token Token, user, password string) (_, _ string, ok bool) {
	if password == "" {
		user, ok = r.secret(token, user)
		return user, "", ok
	}
	password, ok = r.secret(token, password)
	user, userOK := r.user(token, user)
	return user, password, ok && userOK
}

// user lets a name pass. Some registries take a token in its place.
func (r *rewriter) user(token Token, name string) (string, bool) {
	if r.reference(name) == "" && (!keyrule.Sealable(name) || readable(name) || plain.Is("user", name)) {
		return name, true
	}
	return r.secret(token, name)
}

// locate finds the registry that a setting's name refers to: by its address, by its name, or the tool's main one.
func (r *rewriter) locate(name string) Token {
	if _, location, ok := strings.Cut(name, "//"); ok {
		a, _ := parseAddress("https://" + location)
		// In a netrc file a host has no port.
		at := slices.IndexFunc(r.addresses, func(known address) bool {
			return known.host == a.host || r.tool.ServesAll && strings.HasPrefix(known.host, a.host+":")
		})
		if at >= 0 {
			a = r.addresses[at]
		}
		token := r.tokenAt(a)
		token.Idle = at < 0 && r.tool.ServesAll
		return token
	}
	if a, ok := r.named[r.nameOf(name)]; ok {
		return r.tokenAt(a)
	}
	if a, ok := parseAddress(r.tool.Default); ok && name == "" {
		return r.tokenAt(a)
	}
	return Token{Name: strings.ToLower(name)}
}

func (r *rewriter) tokenAt(a address) Token {
	token := Token{Host: a.host}
	if rule, err := netrule.Parse(a.host, ""); err != nil || !strings.Contains(rule.Domain(), ".") {
		token.Problem = "that takes a host with a full name"
	} else if a.unencrypted() {
		token.Problem = "that takes HTTPS"
	}
	return token
}

// reference returns the variable, if a value only names one.
func (r *rewriter) reference(value string) string {
	name, starts := strings.CutPrefix(value, r.tool.Reference)
	name, ends := strings.CutSuffix(name, "}")
	if name = strings.TrimRight(name, ":-?"); r.tool.Reference == "" || !starts || !ends || keyrule.CheckName(name) != nil {
		return ""
	}
	return name
}

// secret records a token, and returns what a box gets in its place.
func (r *rewriter) secret(token Token, value string) (string, bool) {
	token.Tool, token.Source = r.source.Tool, r.source.Name
	variable := r.reference(value)
	switch {
	case slices.Contains(r.Keys, variable):
		token.Key, token.Given = variable, true
	case variable != "":
		token.Idle = true
	case r.tool.Encrypted != "" && matches(value, []string{r.tool.Encrypted}):
		token.Encrypted = true
	default:
		if token.Value = value; !keyrule.Sealable(value) {
			token.Problem = cmp.Or(token.Problem, "that takes "+keyrule.SealableText)
		}
	}
	token.Key = cmp.Or(token.Key, r.keyFor(token))
	placeholder := r.Placeholder(token.Key, token.Host)
	token.Sealed, r.copy.Secret = placeholder != "", r.copy.Secret || variable == ""
	if !slices.ContainsFunc(r.Tokens, func(known Token) bool { return known.Key == token.Key && known.Host == token.Host }) {
		r.Tokens = append(r.Tokens, token)
	}
	if r.copy.Sealed = r.copy.Sealed || token.Sealed; token.Sealed && !token.Given {
		return placeholder, true
	} else if variable != "" {
		return value, true
	}
	return "", false
}

// keyFor names a key for its tool and host. Further tokens for the same two get a number.
func (r *rewriter) keyFor(token Token) string {
	name := strings.Map(func(c rune) rune {
		if c > 'z' || isSeparator(c) {
			return '_'
		}
		return foldRune(c)
	}, fmt.Sprintf("REGISTRY_%s_%.100s", token.Tool, token.Place()))
	for key, number := name, 2; ; key, number = fmt.Sprint(name, "_", number), number+1 {
		if !slices.ContainsFunc(r.Tokens, func(known Token) bool {
			return known.Key == key && (known.Value != token.Value || known.Host != token.Host)
		}) {
			return key
		}
	}
}
