package home

import (
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"boxenv/internal/policy"
)

// login is the content of an agent's login file. It is empty for a file that is absent or cannot be read.
type login struct {
	// profile says which fields the file has.
	profile policy.Login
	data    []byte
}

func (l login) field(path string) gjson.Result { return gjson.GetBytes(l.data, path) }

// isWhole reports a file that is JSON. Half a file is one that the agent is still writing.
func (l login) isWhole() bool { return gjson.ValidBytes(l.data) }

// isPresent reports a login of any kind, even one whose tokens the agent has blanked for being spent.
func (l login) isPresent() bool {
	for _, path := range l.profile.Copy {
		if l.field(path).Type != gjson.Null {
			return true
		}
	}

	return false
}

// hasPlaceForTokens reports a whole file that logs in by tokens, blanked or not. After a logout there is no such place.
func (l login) hasPlaceForTokens() bool { return l.isWhole() && l.field(l.profile.Tokens[0]).Exists() }

// isValid reports a login that has all of its tokens.
func (l login) isValid() bool {
	for _, path := range l.profile.Tokens {
		if l.field(path).Str == "" {
			return false
		}
	}

	return l.isWhole()
}

// freshness returns a number that grows with each refresh.
func (l login) freshness() int64 {
	newest := l.field(l.profile.Newest)
	if at, err := time.Parse(time.RFC3339, newest.Str); err == nil {
		return at.UnixNano()
	}

	return int64(newest.Num)
}

func (l login) hasSameTokens(other login) bool { return l.agrees(other, l.profile.Tokens) }

// agrees reports whether both logins have the same values at the given paths.
func (l login) agrees(other login, paths []string) bool {
	for _, path := range paths {
		if l.field(path).String() != other.field(path).String() {
			return false
		}
	}

	return true
}

func (l login) tokensDigest() string {
	var tokens []byte
	for _, path := range l.profile.Tokens {
		tokens = append(tokens, l.field(path).Str...)
		tokens = append(tokens, 0)
	}

	return digest(tokens)
}

// with returns l's content with other's fields at the given paths. All else stays byte for byte.
func (l login) with(other login, paths []string) ([]byte, error) {
	data := l.data
	if !l.isWhole() || !gjson.ParseBytes(data).IsObject() {
		data = []byte("{}")
	}

	for _, path := range paths {
		var err error
		if value := other.field(path); value.Exists() {
			data, err = sjson.SetRawBytes(data, path, []byte(value.Raw))
		} else {
			data, err = sjson.DeleteBytes(data, path)
		}
		if err != nil {
			return nil, err
		}
	}

	return data, nil
}
