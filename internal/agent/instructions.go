package agent

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// This file follows the @PATH imports in instruction files such as CLAUDE.md.

// The patterns are compiled when they are first used, which most commands never do.
var (
	// quotedCode matches Markdown's code blocks and code spans, in which an @ imports nothing.
	quotedCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?s)```.*?```|`[^`\n]*`") })
	// importedPath matches an import. The path ends at a # or at a space that has no backslash before it.
	importedPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|\s)@((?:\\ |[^\s#])+)`) })
)

// instructions proposes an instruction file, and those that it imports.
func (f follower) instructions(path string) {
	file, ok := f.inspect(path)
	if !ok || file.Info.IsDir() {
		return
	}
	if !f.propose(ShowFile, path) || !f.firstVisit(path) {
		return
	}

	f = f.inside(path, file)
	prose := quotedCode().ReplaceAll(f.Host.head(file.Path, maxScript), nil)
	for _, match := range importedPath().FindAllSubmatch(prose, -1) {
		name := strings.ReplaceAll(string(match[1]), `\ `, " ")
		f.importedFile(f.locate(filepath.Dir(file.Path), name), f.locate(filepath.Dir(path), name))
	}
}

// importedFile proposes one import. If the importing file is a link, the agent resolves the import beside the link's
// target, at onHost. The box may have a copy in the link's place, and there the agent resolves it to inBox.
func (f follower) importedFile(onHost, inBox string) {
	if _, exists := f.inspect(onHost); !exists {
		onHost = inBox
	}
	f.instructions(onHost)
	f.Box.Propose(Proposal{Need: f.need, Kind: Redirect, Path: inBox, To: onHost})
}
