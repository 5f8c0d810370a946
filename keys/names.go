package keys

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"boxenv/internal/base/text"
)

// MaxValue is the size of the largest value, in bytes.
const MaxValue = 64 << 10

const (
	maxName  = 128
	maxTotal = 512 << 10
)

// ErrBadName does not quote the name, which may be a value typed in the wrong place.
var ErrBadName = errors.New("a key's name is made of letters, digits and _, and does not start with a digit")

// reserved are the variables that decide which programs run, or where traffic goes.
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
	if name == "" || len(name) > maxName || name[0] >= '0' && name[0] <= '9' || nameLength(name) != len(name) {
		return ErrBadName
	}
	if text.Matches(reserved, strings.ToUpper(name)) {
		return fmt.Errorf("%s cannot be a key, because it controls how programs in the box run", name)
	}
	return nil
}

// nameLength counts the leading bytes of s that a name may hold.
func nameLength(s string) int {
	return len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool {
		return r == '_' || r >= '0' && r <= '9' || r >= 'A' && r <= 'Z' || r >= 'a' && r <= 'z'
	}))
}

func checkValue(name, value string) error {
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

// TooLong is the error for a value of more than MaxValue.
func TooLong(name string) error {
	return fmt.Errorf("the value of %s is larger than the limit of %d KiB", name, MaxValue>>10)
}
