package plan

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
)

// Hostname is every box's name.
const Hostname = "boxenv"

func (b *builder) addSystem() {
	const rule = "the system"
	for _, path := range b.expand("/", b.Policy.Profiles.System.Read...) {
		target, ok := b.vet(path)
		if !ok {
			continue
		}
		if mount := b.bind(HostReadOnly, target, rule); !target.Info.IsDir() && !hostfs.Within(target.Path, b.Project.Dirs.Home) {
			// A copy is far cheaper than a mount.
			mount.Kind, mount.Mode = File, 0o644
		}
	}
	b.add(Mount{Kind: Processes, Path: "/proc"}, rule)
	b.add(Mount{Kind: Devices, Path: "/dev"}, rule)
	b.add(Mount{Kind: Scratch, Path: "/tmp"}, rule)
	b.add(Mount{Kind: Scratch, Path: "/var/tmp"}, rule)
	b.add(Mount{Kind: Link, Path: "/etc/mtab", Source: "/proc/self/mounts"}, rule)
	b.add(Mount{Kind: HostReadOnly, Path: Self, Source: b.Host.Self}, "boxenv")
	b.addFile(Secrets, "", "", "boxenv")
	b.addFile(Empty(false), "", "", "boxenv")
	b.add(Mount{Kind: Folder, Path: Empty(true)}, "boxenv")

	// The user may come from a directory service that the box cannot reach.
	field := strings.NewReplacer(":", "_", "\n", "_").Replace
	b.addFile("/etc/passwd", "", fmt.Sprintf("%s:x:%d:%d::%s:%s\nnobody:x:65534:65534::/:/bin/false\n",
		field(b.Host.User), b.Host.UID, b.Host.GID, field(b.Host.Env["HOME"]), field(cmp.Or(b.Host.Env["SHELL"], "/bin/sh"))), rule)
	b.addFile("/etc/group", "", fmt.Sprintf("%s:x:%d:\nnogroup:x:65534:\n", field(b.Host.User), b.Host.GID), rule)
	b.addFile("/etc/nsswitch.conf", "", "passwd: files\ngroup: files\nhosts: files dns\n", rule)
	b.addFile("/etc/hostname", "", Hostname+"\n", rule)
	hosts, _ := b.vet("/etc/hosts")
	b.addFile("/etc/hosts", hosts.Path, "\n127.0.0.1 localhost "+Hostname+"\n", rule)
}

func (b *builder) addFile(path, source, content, rule string) {
	b.add(Mount{Kind: File, Path: path, Source: source, Data: []byte(content), Mode: 0o644}, rule)
}

func (b *builder) addHome() {
	const rule = "the project's home"
	home, err := b.Host.Tree.Resolve(b.Host.Env["HOME"])
	if err != nil {
		b.fail(fmt.Errorf("cannot find your home folder: %w", err))
		return
	}
	b.bind(HostWritable, home, rule).Source = b.Project.Home()
	if b.Policy.SharedHome {
		for _, path := range b.expand("/", "$XDG_CACHE_HOME") {
			if cache, ok := b.vet(path); ok {
				b.bind(HostWritable, cache, sharedRule)
			}
		}
	}
}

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
	for _, path := range b.neverShown() {
		b.secrets = append(b.secrets, path)
		b.hides = append(b.hides, hide{path, "boxenv", true})
	}
}

// neverShown lists what no rule can put in a box: boxenv's folders, and the bus that serves every secret.
func (b *builder) neverShown() []string {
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
