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

// This file takes the secrets out of logins. Each function that is given part of a login returns what the box gets in
// its place, and whether the box gets anything. The Token that it is given says only where the login is for.

// Token is a secret with which a tool logs in to a registry.
type Token struct {
	Tool, Source string
	// Host has its port, unless that is 443. It is empty if only a project's own files could tell it.
	Host string
	// Name is that of the registry, if there is no Host.
	Name string
	// Key is the name of the key under which the token is stored, or would be.
	Key string
	// Value is empty if the token is encrypted, or if the settings name a variable that is a key or is unset.
	Value string

	// Given reports that the settings name the key themselves.
	Given bool
	// Sealed reports that the key is sealed for Host, so that a box can use it.
	Sealed bool
	// Idle reports that no registry is known to need the token.
	Idle bool
	// Encrypted reports that only the tool can read the token.
	Encrypted bool
	// Problem, if there is one, is why the token cannot be sealed.
	Problem string
}

// Place returns the token's host, or else its registry's name.
func (t Token) Place() string { return cmp.Or(t.Host, t.Name) }

// credential decides on a setting that is all or part of a login.
func (r *rewriter) credential(key, value string) (string, bool) {
	if registry, isUser := match(r.tool.Users, key); isUser {
		return r.user(r.locate(registry), value)
	}

	registry, _ := match(slices.Concat(r.tool.Tokens, r.tool.Base64, r.tool.Pairs), key)
	token := r.locate(registry)

	if r.referencedVariable(value) != "" {
		return r.secret(token, value)
	}
	if matches(r.tool.Pairs, key) {
		return r.pair(token, value)
	}
	if decoded, ok := fromBase64(value); ok && matches(r.tool.Base64, key) {
		inBox, keep := r.secret(token, decoded)
		return toBase64(inBox), keep
	}

	return r.header(token, value)
}

// header decides on a token that some tools send as their whole Authorization header, so that it may have a scheme.
func (r *rewriter) header(token Token, value string) (string, bool) {
	scheme, rest, _ := strings.Cut(value, " ")

	switch {
	case strings.EqualFold(scheme, "Basic"):
		inBox, keep := r.pair(token, rest)
		return scheme + " " + inBox, keep
	case strings.EqualFold(scheme, "Bearer"):
		inBox, keep := r.secret(token, rest)
		return scheme + " " + inBox, keep
	default:
		return r.secret(token, value)
	}
}

// pair decides on user:password, which may be in base64.
func (r *rewriter) pair(token Token, value string) (string, bool) {
	if decoded, ok := fromBase64(value); ok && strings.Contains(decoded, ":") {
		inBox, keep := r.pair(token, decoded)
		return toBase64(inBox), keep
	}

	user, password, isPair := strings.Cut(value, ":")
	if !isPair {
		return r.secret(token, value)
	}

	user, password, keep := r.login(token, user, password)

	return user + ":" + password, keep
}

func toBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func fromBase64(text string) (string, bool) {
	decoded, err := base64.StdEncoding.DecodeString(text)

	return string(decoded), err == nil
}

// urlLogin returns what goes before an address's host in the box. That is "" if the box gets no login.
func (r *rewriter) urlLogin(a address) string {
	user, password, keep := r.login(tokenFor(a), a.user, a.password)
	if !keep {
		return ""
	}

	return r.escapeForURL(user) + ":" + r.escapeForURL(password) + "@"
}

// escapeForURL leaves a reference to a variable as it is, for the tool to fill in.
func (r *rewriter) escapeForURL(part string) string {
	if r.referencedVariable(part) != "" {
		return part
	}

	return url.User(part).String()
}

// login decides on a user and a password. Without a password, the user is the token.
func (r *rewriter) login(token Token, user, password string) (boxUser, boxPassword string, keep bool) {
	if password == "" {
		boxUser, keep = r.secret(token, user)
		return boxUser, "", keep
	}

	boxPassword, keepPassword := r.secret(token, password)
	boxUser, keepUser := r.user(token, user)

	return boxUser, boxPassword, keepUser && keepPassword
}

// user lets a user's name pass, unless it could be a token. Some registries take one in that place.
func (r *rewriter) user(token Token, name string) (string, bool) {
	isName := !keyrule.Sealable(name) || isMadeOfNames(name) || plain.Is("user", name)
	if isName && r.referencedVariable(name) == "" {
		return name, true
	}

	return r.secret(token, name)
}

// locate returns a token for the registry that part of a login's key refers to. That part is an address after two
// slashes, or a registry's name, or empty for the tool's main registry.
func (r *rewriter) locate(registry string) Token {
	if _, location, isAddress := strings.Cut(registry, "//"); isAddress {
		return r.locateAddress(location)
	}

	if a, found := r.named[r.ownName(registry)]; found {
		return tokenFor(a)
	}
	if a, hasDefault := parseAddress(r.tool.Default); hasDefault && registry == "" {
		return tokenFor(a)
	}

	return Token{Name: strings.ToLower(registry)}
}

// locateAddress prefers a known registry on the same host, since a login's key has no scheme.
func (r *rewriter) locateAddress(location string) Token {
	// Only the host is used, and tokenFor judges that.
	wanted, _ := parseAddress("https://" + location)

	for _, known := range r.addresses {
		// A netrc file names a host without its port.
		onAnyPort := r.tool.ServesAll && strings.HasPrefix(known.host, wanted.host+":")
		if known.host == wanted.host || onAnyPort {
			return tokenFor(known)
		}
	}

	// A netrc file also has logins for hosts that are no registries.
	token := tokenFor(wanted)
	token.Idle = r.tool.ServesAll

	return token
}

// tokenFor returns a token for an address, which says whether a key can be sealed for that.
func tokenFor(a address) Token {
	token := Token{Host: a.host}

	rule, err := netrule.Parse(a.host, "")
	if err != nil || !strings.Contains(rule.Domain(), ".") {
		token.Problem = "that takes a host with a full name"
	} else if a.isUnencrypted() {
		token.Problem = "that takes HTTPS"
	}

	return token
}

// referencedVariable returns the variable's name if a value is one reference and nothing else, and otherwise "".
func (r *rewriter) referencedVariable(value string) string {
	if r.tool.Reference == "" {
		return ""
	}

	inside, opens := strings.CutPrefix(value, r.tool.Reference)
	inside, closes := strings.CutSuffix(inside, "}")
	name := strings.TrimRight(inside, ":-?")

	if !opens || !closes || keyrule.CheckName(name) != nil {
		return ""
	}

	return name
}

// secret notes a token with this value. It is the one place that decides what a box gets for a secret: a placeholder, a
// reference that has no secret in it, or nothing.
func (r *rewriter) secret(token Token, value string) (string, bool) {
	token = r.describe(token, value)

	placeholder := r.box.Placeholder(token.Key, token.Host)
	token.Sealed = placeholder != ""
	r.noteToken(token)

	isReference := r.referencedVariable(value) != ""
	if !isReference {
		r.copy.Secret = true
	}
	if token.Sealed {
		r.copy.Sealed = true
	}

	switch {
	case token.Sealed && !token.Given:
		return placeholder, true
	case isReference:
		return value, true
	default:
		return "", false
	}
}

// describe fills in what a token's value says of it, and names its key.
func (r *rewriter) describe(token Token, value string) Token {
	token.Tool = r.source.Tool
	token.Source = r.source.Name

	variable := r.referencedVariable(value)

	switch {
	case slices.Contains(r.box.Keys, variable):
		token.Key = variable
		token.Given = true
		return token
	case variable != "":
		// The reference has not been expanded, so the host lacks the variable too.
		token.Idle = true
	case r.tool.Encrypted != "" && matches([]string{r.tool.Encrypted}, value):
		token.Encrypted = true
	default:
		token.Value = value
		if token.Problem == "" && !keyrule.Sealable(value) {
			token.Problem = "that takes " + keyrule.SealableText
		}
	}
	token.Key = r.keyFor(token)

	return token
}

// noteToken adds a token, unless another setting has had the same one.
func (f *findings) noteToken(token Token) {
	for _, known := range f.tokens {
		if known.Key == token.Key && known.Host == token.Host {
			return
		}
	}

	f.tokens = append(f.tokens, token)
}

// keyFor names a token's key after its tool and its host. Further tokens that would get the same name get a number.
func (f *findings) keyFor(token Token) string {
	// The place is cut short, so that the name is within the limit for a key's.
	name := strings.Map(asKeyRune, fmt.Sprintf("REGISTRY_%s_%.100s", token.Tool, token.Place()))

	key := name
	for number := 2; f.isTakenByAnother(key, token); number++ {
		key = fmt.Sprintf("%s_%d", name, number)
	}

	return key
}

func (f *findings) isTakenByAnother(key string, token Token) bool {
	for _, known := range f.tokens {
		isSame := known.Value == token.Value && known.Host == token.Host
		if known.Key == key && !isSame {
			return true
		}
	}

	return false
}

// asKeyRune turns all but ASCII letters and digits into underscores.
func asKeyRune(r rune) rune {
	if r > 'z' || isSeparator(r) {
		return '_'
	}

	return asVariableRune(r)
}
