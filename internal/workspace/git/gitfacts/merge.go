package gitfacts

import (
	"maps"
)

func Joined(a, b Refs) Refs {
	all := Refs{}
	maps.Copy(all, a)
	maps.Copy(all, b)
	return all
}

// Set deletes the ref if value is empty.
func (refs Refs) Set(name, value string) {
	if refs[name] = value; value == "" {
		delete(refs, name)
	}
}
