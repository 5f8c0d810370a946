package hostfs

import "strings"

// Renames maps the old path of each of some folders to its new one.
type Renames map[string]string

// Apply returns where a path is now. The innermost renamed folder around it decides. Any other path stays as it is.
func (r Renames) Apply(path string) string {
	innermost := ""
	for from := range r {
		if Within(path, from) && len(from) > len(innermost) {
			innermost = from
		}
	}
	return r[innermost] + path[len(innermost):]
}

// Pointer is like Apply for the text of a file in which git points to a folder: .git, gitdir or commondir.
func (r Renames) Pointer(text string) string {
	const label = "gitdir: "
	if path, ok := strings.CutPrefix(text, label); ok {
		return label + r.Apply(path)
	}
	return r.Apply(text)
}
