package keys

import "boxenv/internal/base/keyrule"

// MaxValue is the size of the largest value, in bytes.
const MaxValue = keyrule.MaxValue

// ErrBadName reports a name that no environment variable can have. It does not quote the name, which may be a value
// typed in the wrong place.
var ErrBadName = keyrule.ErrBadName

// CheckName returns an error if a key cannot have this name. Besides those that give ErrBadName, it refuses the names
// that control how programs run, such as PATH.
func CheckName(name string) error { return keyrule.CheckName(name) }

// TooLong returns the error for a value of more than MaxValue bytes.
func TooLong(name string) error { return keyrule.TooLong(name) }
