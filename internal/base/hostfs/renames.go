package hostfs

import "strings"

// Renames maps the path that each of some folders had to the one that it has now.
type Renames map[string]string

// Apply returns where a path is now. The innermost folder that held it decides.
func (r Renames) Apply(path string) string {
	top := ""
	for from := range r {
		if Within(path, from) && len(from) > len(top) {
			top = from
		}
	}
	return r[top] + path[len(top):]
}

// Pointer is Apply for the text of a .git or gitdir file, which git ends with a path.
func (r Renames) Pointer(text string) string {
	path := strings.TrimPrefix(text, "gitdir: ")
	return text[:len(text)-len(path)] + r.Apply(path)
}
