package sites

import (
	"path"
	"slices"
	"strings"
)

// Finder recognises sites by their names. It is safe for concurrent use.
//
// It is asked about every path of a work tree at each launch. So it sorts the patterns by their first byte, and tries
// only those that start and end like the name in question. Over 10,000 paths that takes under 1 ms, where trying
// every pattern takes about 50 ms, which is nearly half of such a launch.
type Finder struct {
	sites Sites
	// wild lists the patterns that start with a wildcard or an escape, and so have to be tried on every name.
	wild []string
	// byStart lists the other patterns by their first byte.
	byStart [256][]string
}

// Finder returns a finder for the user's sites and the built-in ones. s must have passed Check.
func (s Sites) Finder() *Finder {
	f := &Finder{sites: s}
	for _, pattern := range slices.Concat(s.Names, builtIn().Names) {
		start := pattern[0]
		if strings.IndexByte(`*?[\`, start) >= 0 {
			f.wild = append(f.wild, pattern)
		} else {
			f.byStart[start] = append(f.byStart[start], pattern)
		}
	}
	return f
}

// Below says where to find sites, given the name of a file or folder. It returns the rest of each site's pattern whose
// first part matches the name: "hooks" and others for ".github", and "" for ".vscode", which is itself a site.
func (f *Finder) Below(name string) []string {
	var below []string
	for _, patterns := range [][]string{f.wild, f.byStart[name[0]]} {
		for _, pattern := range patterns {
			first, rest, _ := strings.Cut(pattern, "/")
			if !mayEndAlike(first, name) {
				continue
			}
			if ok, _ := path.Match(first, name); ok {
				below = append(below, rest)
			}
		}
	}
	return below
}

// mayEndAlike is a quick test that rules out most of the names that a pattern does not match.
func mayEndAlike(pattern, name string) bool {
	switch end := pattern[len(pattern)-1]; end {
	case '*', '?', ']':
		return true
	default:
		return end == name[len(name)-1]
	}
}

// ReadingAt reports whether a file lies at a site, and returns its reading. file is a path from a work tree's root,
// and need not exist. Where one site lies in another, the outermost one that can run the file decides.
func (f *Finder) ReadingAt(file string) (reading Reading, atSite bool) {
	parts := strings.FieldsFunc(file, func(c rune) bool { return c == '/' })
	for first, part := range parts {
		for _, below := range f.Below(part) {
			// The site's name would span parts[first] to parts[last].
			last := first
			if below != "" {
				last += strings.Count(below, "/") + 1
			}
			if last >= len(parts) || !matches(below, strings.Join(parts[first+1:last+1], "/")) {
				continue
			}

			atSite = true
			reading = f.sites.ReadingOf(strings.Join(parts[last:], "/"))
			if !reading.Never {
				return reading, true
			}
		}
	}
	return reading, atSite
}
