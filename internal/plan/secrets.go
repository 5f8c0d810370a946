package plan

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// addSecrets hides the host's secrets, wherever another rule would show them.
func (b *builder) addSecrets() {
	shown := b.shown()
	secrets := b.canonical("/", b.Policy.Profiles.System.Secrets...)
	for _, path := range secrets {
		if !slices.Contains(shown, path) {
			b.secrets = append(b.secrets, path)
			b.hides = append(b.hides, hide{path, "the list of credential files", false})
		}
	}
	for _, path := range b.canonical("/", "$XDG_RUNTIME_DIR") {
		b.hides = append(b.hides, hide{path, "the session's sockets", false})
	}
	for _, path := range b.sealed() {
		b.secrets = append(b.secrets, path)
		b.hides = append(b.hides, hide{path, "boxenv", true})
	}
}

// sealed lists what no rule can put in a box: boxenv's folders, and the bus that serves every secret.
func (b *builder) sealed() []string {
	paths := append(b.Project.Dirs.Own(), b.canonical("/", "$XDG_RUNTIME_DIR/bus")...)
	for _, part := range strings.FieldsFunc(b.Host.Env["DBUS_SESSION_BUS_ADDRESS"], func(r rune) bool { return strings.ContainsRune(":,;", r) }) {
		if escaped, ok := strings.CutPrefix(part, "path="); ok {
			if path, err := url.PathUnescape(escaped); err == nil && filepath.IsAbs(path) {
				paths = append(paths, b.Host.Tree.Canonical(path))
			}
		}
	}
	return paths
}
