package registry

import (
	"cmp"
	"slices"
	"strings"

	"boxenv/internal/base/plain"
)

// This file decides what a box gets of each setting. tokens.go takes over for the logins.

// edit is the editor that makes the box's copy.
func (r *rewriter) edit(key, value string) (string, bool) {
	edited, keep := r.decide(key, value)
	if !keep || edited != value {
		r.copy.Edited = true
	}

	return edited, keep
}

// decide returns the value that a setting has in the box, and whether the box gets that setting at all.
func (r *rewriter) decide(fullKey, value string) (string, bool) {
	key := r.tool.withoutPrefix(fullKey)
	isURL := matches(r.tool.URLs, key)
	value, secrets := r.expand(value)

	switch {
	case matches(r.tool.Skip, key):
		return "", false
	case r.box.Proxied && matches(r.tool.Proxies, key):
		if !isOff(value) {
			r.copy.Proxy = true
		}
		return "", false
	case fullKey == "" || !isURL && !isSafeKey(fullKey):
		return r.withhold("a line that is no setting", isURL)
	case matches(r.tool.Withheld, key):
		return r.withhold(fullKey, isURL)
	case value == "":
		return "", true
	case r.tool.isCredential(key):
		return r.credential(key, value)
	}

	value, isPlain := r.plainValue(fullKey, value)
	if !isPlain || containsAny(value, secrets) {
		return r.withhold(fullKey, isURL)
	}

	return value, true
}

// isOff reports the value of a proxy's setting that means no proxy.
func isOff(value string) bool { return value == "" || value == "null" || value == "false" }

// withhold notes a setting that could be a secret, and returns what the box gets for it.
func (r *rewriter) withhold(name string, isURL bool) (string, bool) {
	r.copy.Secret = true
	if !slices.Contains(r.copy.Withheld, name) {
		r.copy.Withheld = append(r.copy.Withheld, name)
	}

	if !isURL {
		return "", false
	}
	r.copy.Lost = true

	return Nowhere, true
}

// plainValue returns the box's value for a setting that is no login, and whether that is free of secrets.
func (r *rewriter) plainValue(fullKey, value string) (string, bool) {
	key := r.tool.withoutPrefix(fullKey)

	switch {
	case matches(r.tool.URLs, key):
		return r.urls(value)
	case matches(r.tool.Authorities, key) && plain.Is("", value):
		return r.box.Authority(r.source.Tool, value), true
	case matches(r.tool.Harmless, key):
		return value, !hasSecretURL(value)
	default:
		// A reference to a variable is judged as the variable's name.
		withoutBraces := strings.ReplaceAll(strings.ReplaceAll(value, "${", ""), "}", "")
		return value, plain.Is(fullKey, withoutBraces)
	}
}

// hasSecretURL reports a value with a URL that has a login, or could have a secret elsewhere.
func hasSecretURL(value string) bool {
	if !strings.Contains(value, "://") {
		return false
	}
	a, ok := parseAddress(value)

	return !ok || a.hasLogin()
}

// urls takes the logins out of a list of addresses, or puts placeholders there. It keeps the list's separators.
// It reports false if any other part of the list could be a secret.
func (r *rewriter) urls(list string) (string, bool) {
	words := r.addressWords(list)
	if slices.ContainsFunc(words, couldBeSecret) {
		return "", false
	}

	var out strings.Builder
	for _, word := range words {
		separators, rest, _ := strings.Cut(list, word)
		list = rest

		if a, ok := parseAddress(word); ok && a.hasLogin() {
			r.copy.Login = true
			word = a.label + a.withLogin(r.urlLogin(a))
		}
		out.WriteString(separators + word)
	}

	return out.String(), true
}

// couldBeSecret reports a word in a list of addresses that is neither a good address, nor plain like "direct" or a
// path.
func couldBeSecret(word string) bool {
	if _, ok := parseAddress(word); ok {
		return false
	}

	return strings.ContainsAny(word, "@:") || !isPlainWord(word)
}

// expand fills in the host's variables that a file's value refers to, since a box lacks them. It also returns the
// values of those among them that have a secret's name.
func (r *rewriter) expand(value string) (expanded string, secrets []string) {
	isVariable := r.source.Format == ""
	if r.tool.Reference == "" || isVariable {
		return value, nil
	}

	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(value, r.tool.Reference)
		inside, after, closed := strings.Cut(rest, "}")
		if !closed {
			return out.String() + value, secrets
		}

		filling, isSecret := r.fill(inside)
		if isSecret {
			secrets = append(secrets, filling)
		}

		out.WriteString(before + filling)
		value = after
	}
}

// fill returns what takes the place of one reference, given what is between its braces: NAME, or NAME:-FALLBACK.
// A reference to one of the project's keys stays, and so does one that the host could not fill in either.
func (r *rewriter) fill(inside string) (filling string, isSecret bool) {
	name, fallback, _ := strings.Cut(inside, "-")
	name = strings.TrimRight(name, ":?")

	isKey := slices.Contains(r.box.Keys, name)
	onHost := cmp.Or(r.box.Env[name], fallback)

	switch {
	case isKey && fallback != "":
		// The box has the key, and the fallback may be a secret of its own.
		return r.tool.Reference + name + "}", false
	case isKey || onHost == "":
		return r.tool.Reference + inside + "}", false
	default:
		// Any value that is plain would do here: only the name is being judged.
		return onHost, !plain.Is(name, "x")
	}
}

func containsAny(text string, secrets []string) bool {
	return slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(text, secret) })
}
