package plan

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"boxenv/internal/base/hostfs"
)

// Hostname is every box's name.
const Hostname = "boxenv"

// Temp is in memory, unless the run has a folder for it.
const Temp = "/tmp"

func (b *builder) addSystem() {
	const rule = "the system"
	for _, path := range append(b.expand("/", b.Policy.Profiles.System.Read...), b.packageFiles()...) {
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
	b.add(Mount{Kind: Scratch, Path: Temp}, rule)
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

// packageFiles returns what the distribution's packages have in /etc for everybody to read. It looks up only the names that are there.
func (b *builder) packageFiles() (paths []string) {
	entries := b.Host.Tree.List("/etc")
	for _, pattern := range b.Policy.Profiles.System.Etc {
		first, _, _ := strings.Cut(pattern, "/")
		start, _, _ := strings.Cut(first, "*")
		at, _ := slices.BinarySearchFunc(entries, start, func(e fs.DirEntry, name string) int { return cmp.Compare(e.Name(), name) })
		if at == len(entries) || !strings.HasPrefix(entries[at].Name(), start) {
			continue
		}
		for _, path := range b.Host.Tree.Glob("/etc", pattern) {
			if target, err := b.Host.Tree.Resolve(path); err == nil && target.Info.Mode()&0o004 != 0 {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// addRunsOwn adds what the system has for one run alone.
func (b *builder) addRunsOwn() {
	if b.Temp != "" {
		b.add(Mount{Kind: HostWritable, Path: Temp, Source: b.Temp}, "the run's own folder")
	}
	// A user namespace that has no privileges maps one group.
	if root, err := b.Host.Tree.Resolve(b.Project.Root); err == nil {
		if stat, ok := root.Info.Sys().(*syscall.Stat_t); ok && int(stat.Gid) != b.Host.GID {
			b.gap(Gap{
				Fact: "the project's group is not your first one, and a box has only that: there `cp -p` and `sed -i` cannot keep a file's group",
				Fix:  "start the agent from a shell of `newgrp GROUP`, or give the project your first group",
			})
		}
	}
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
