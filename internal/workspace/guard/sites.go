package guard

import (
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy/sites"
)

// This file finds the sites of a work tree and copies the files at them.

const (
	// agentWorktrees is where Claude makes its worktrees. Each has sites of its own, and is no part of .claude.
	agentWorktrees = "/.claude/worktrees"
	// throughLink is added to the path of a link, to make the key for the file that the link leads to. Such keys are
	// stored.
	throughLink = "/."
	// maxLinksAtSite is how many links are followed on the way down from a site. It ends a loop of links.
	maxLinksAtSite = 4
)

// sitesAmong returns, in order, the sites that are among paths or in the root. Tracked hooks count as sites too, and so
// do the scripts that hooks link to. paths start at the root.
func (b *Baseline) sitesAmong(paths []string) []string {
	found := slices.Clone(b.Controls.TrackedHooks)
	finder := b.Extra.Finder()
	for _, entry := range disk.List(b.Root) {
		found = append(found, b.sitesAt(finder, entry.Name())...)
	}
	for _, path := range paths {
		found = append(found, b.sitesAt(finder, path)...)
	}
	found = append(found, b.scriptsOfHooks()...)

	slices.Sort(found)
	return slices.Compact(found)
}

// sitesAt returns the sites whose name starts with the last part of path, which starts at the root.
func (b *Baseline) sitesAt(finder *sites.Finder, path string) []string {
	var found []string
	for _, below := range finder.Below(filepath.Base(path)) {
		start := filepath.Join(b.Root, path)
		if below == "" {
			found = append(found, start)
			continue
		}
		b.restoreAccess(filepath.Join(start, filepath.Dir(below)))
		found = append(found, disk.Glob(start, below)...)
	}
	return found
}

// scriptsOfHooks returns the files of the work tree that git's hooks are links to.
func (b *Baseline) scriptsOfHooks() []string {
	var scripts []string
	for _, e := range b.Entries {
		for name, hook := range e.Hooks {
			if !hook.isLink() {
				continue
			}
			target := disk.Canonical(filepath.Join(e.Path, name))
			if hostfs.Within(target, b.Root) {
				scripts = append(scripts, target)
			}
		}
	}
	return scripts
}

// readSites copies the files at sites, by their paths as the sites spell them. It follows a link only if trusted has
// the same link, since a new link is a change in itself. At the launch trusted is nil, and all links are followed.
func (b *Baseline) readSites(sites []string, trusted map[string]Copy) map[string]Copy {
	files := map[string]Copy{}
	for _, site := range sites {
		if hostfs.Within(physicalPath(site), b.Root) {
			reader := siteReader{Baseline: b, site: site, trusted: trusted, files: files}
			reader.visit(site, 0)
		}
	}
	return files
}

// siteReader adds the files at one site to files.
type siteReader struct {
	*Baseline

	site    string
	trusted map[string]Copy
	files   map[string]Copy
}

// visit copies path and all below it. links is how many links have been followed to get there.
func (r siteReader) visit(path string, links int) {
	r.restoreAccess(path)
	physical := physicalPath(path)
	content := read(physical)
	if content.isAbsent() || strings.HasSuffix(path, agentWorktrees) {
		return
	}
	if content.isDir() {
		r.visitEntries(path, links)
		return
	}

	if r.isInEntry(physical) || isEditorsScratchFile(physical, content) {
		return
	}
	// The site itself is always copied: a link in its place could lead to files with any name.
	if path != r.site && r.readingAt(r.site, path).Never {
		return
	}
	r.files[path] = content
	if content.isLink() {
		r.follow(path, content, links)
	}
}

func (r siteReader) visitEntries(dir string, links int) {
	for _, entry := range disk.List(dir) {
		r.visit(filepath.Join(dir, entry.Name()), links)
	}
}

// follow copies what the link at path leads to, if that lies below the root.
func (r siteReader) follow(path string, link Copy, links int) {
	isTrusted := r.trusted == nil || r.trusted[path].equal(link)
	if !isTrusted || links == maxLinksAtSite {
		return
	}
	target := disk.Canonical(path)
	if target == r.Root || !hostfs.Within(target, r.Root) {
		return
	}

	content := read(target)
	if content.isDir() {
		r.visitEntries(path, links+1)
		return
	}
	r.files[path+throughLink] = content
}

// physicalPath returns where the file is that readSites has listed under path.
func physicalPath(path string) string {
	if link, ok := strings.CutSuffix(path, throughLink); ok {
		return disk.Canonical(link)
	}
	return resolveFolder(path)
}

// readingAt returns the reading of the file that readSites has listed under path at a site.
func (b *Baseline) readingAt(site, path string) sites.Reading {
	path = strings.TrimSuffix(path, throughLink)
	return b.Extra.ReadingOf(strings.TrimPrefix(path, filepath.Dir(site)+"/"))
}

// siteOf returns the site by which a file is judged: the outermost one that can run it. sites must be in order.
func (b *Baseline) siteOf(path string, sites []string) string {
	found := path
	for _, site := range sites {
		if !hostfs.Within(path, site) {
			continue
		}
		found = site
		if !b.readingAt(site, path).Never {
			break
		}
	}
	return found
}

// lastPassed returns a file at a site as the guard last let it be.
func (b *Baseline) lastPassed(path string) Copy {
	if content, changed := b.Latest[path]; changed {
		return content
	}
	return b.atLaunch(path)
}

// atLaunch returns a file at a site as the launch found it.
func (b *Baseline) atLaunch(path string) Copy {
	if content, existed := b.Settings[path]; existed {
		return content
	}
	return nothing
}
