// Package keyrule says which names and values a key may have, and which values can be sealed.
//
// It is apart from boxenv/keys so that the packages that only decide need not import the key stores.
// No error from this package quotes a value.
package keyrule

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"boxenv/internal/base/text"
)

// MaxValue is the size of the largest value, in bytes.
const MaxValue = 64 << 10

// maxName is the length of the longest name.
const maxName = 128

// ErrBadName reports a name that no environment variable can have. It does not quote the name, which may be a value
// typed in the wrong place.
var ErrBadName = errors.New("a key's name is made of letters, digits and _, and does not start with a digit")

// reserved lists patterns for the variables that decide which programs run, or where traffic goes.
var reserved = []string{
	"PATH", "HOME", "SHELL", "USER", "LOGNAME", "PWD", "TMPDIR", "TERM", "IFS", "ENV", "CDPATH", "PS[0-4]",
	"PROMPT_COMMAND", "BASH_*", "BASHOPTS", "SHELLOPTS", "ZDOTDIR", "EDITOR", "VISUAL", "PAGER",
	"LD_*", "GCONV_PATH", "GLIBC_TUNABLES", "LOCPATH", "HOSTALIASES",
	"NODE_OPTIONS", "NODE_PATH", "BUN_OPTIONS", "PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP",
	"PERL5OPT", "PERL5LIB", "RUBYOPT", "RUBYLIB", "JAVA_TOOL_OPTIONS",
	"GIT_CONFIG*", "GIT_DIR", "GIT_WORK_TREE", "GIT_EXEC_PATH", "GIT_SSH", "GIT_SSH_COMMAND", "*_ASKPASS",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
	"CLAUDE_CONFIG_DIR", "CODEX_HOME", "BOXENV", "BOXENV_*", "DIRENV_*", "DBUS_*", "XDG_*",
}

// CheckName returns an error if a key cannot have this name.
func CheckName(name string) error {
	if !IsVariableName(name) {
		return ErrBadName
	}

	if text.Matches(reserved, strings.ToUpper(name)) {
		return fmt.Errorf("%s cannot be a key, because it controls how programs in the box run", name)
	}

	return nil
}

// IsVariableName reports whether name has the form of a key's name, reserved or not.
func IsVariableName(name string) bool {
	if name == "" || len(name) > maxName {
		return false
	}

	startsWithDigit := name[0] >= '0' && name[0] <= '9'

	return !startsWithDigit && LeadingName(name) == name
}

// LeadingName returns the letters, digits and underscores with which s starts.
func LeadingName(s string) string {
	rest := strings.TrimLeftFunc(s, isNameCharacter)

	return s[:len(s)-len(rest)]
}

func isNameCharacter(r rune) bool {
	switch {
	case r >= 'A' && r <= 'Z', r >= 'a' && r <= 'z', r >= '0' && r <= '9':
		return true
	default:
		return r == '_'
	}
}

// CheckValue returns an error if the key called name cannot have this value.
func CheckValue(name, value string) error {
	switch {
	case value == "":
		return fmt.Errorf("the value of %s is empty", name)
	case len(value) > MaxValue:
		return TooLong(name)
	case !utf8.ValidString(value) || strings.ContainsRune(value, 0):
		return fmt.Errorf("the value of %s is not UTF-8 text; encode it with base64 first", name)
	}

	return nil
}

// TooLong returns the error for a value of more than MaxValue bytes.
func TooLong(name string) error {
	return fmt.Errorf("the value of %s is larger than the limit of %d KiB", name, MaxValue>>10)
}

// minSealed is the length of the shortest value that can be sealed. The proxy masks a sealed value wherever a response
// repeats it, and a shorter one would turn up there by chance.
const minSealed = 8

// SealableText describes the values that are Sealable, for messages.
const SealableText = "8 or more printable ASCII characters with no space"

// Sealable reports whether a value fits into an HTTP header, and is long enough to be masked in a response.
func Sealable(value string) bool {
	unfit := func(r rune) bool { return r <= ' ' || r > '~' }

	return len(value) >= minSealed && !strings.ContainsFunc(value, unfit)
}
