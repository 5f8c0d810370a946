package plan

import (
	"cmp"
	"fmt"
	"strings"

	"boxenv/bwrap"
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
		if mount := b.bind(bwrap.ReadOnly, target, rule); !target.Info.IsDir() && !hostfs.Within(target.Path, b.Project.Dirs.Home) {
			// A copy is far cheaper than a mount.
			mount.Kind, mount.Mode = bwrap.File, 0o644
		}
	}
	b.add(bwrap.Mount{Kind: bwrap.Proc, Path: "/proc"}, rule)
	b.add(bwrap.Mount{Kind: bwrap.Dev, Path: "/dev"}, rule)
	b.add(bwrap.Mount{Kind: bwrap.Tmpfs, Path: "/tmp"}, rule)
	b.add(bwrap.Mount{Kind: bwrap.Tmpfs, Path: "/var/tmp"}, rule)
	b.add(bwrap.Mount{Kind: bwrap.Symlink, Path: "/etc/mtab", Source: "/proc/self/mounts"}, rule)
	b.add(bwrap.Mount{Kind: bwrap.ReadOnly, Path: Self, Source: b.Host.Self}, "boxenv")
	b.add(bwrap.Mount{Kind: bwrap.Tmpfs, Path: Late}, "boxenv")
	b.addFile(Secrets, "", "", "boxenv")
	b.addFile(Empty(false), "", "", "boxenv")
	b.add(bwrap.Mount{Kind: bwrap.Dir, Path: Empty(true)}, "boxenv")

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
	b.add(bwrap.Mount{Kind: bwrap.File, Path: path, Source: source, Data: []byte(content), Mode: 0o644}, rule)
}

func (b *builder) addHome() {
	const rule = "the project's home"
	home, err := b.Host.Tree.Resolve(b.Host.Env["HOME"])
	if err != nil {
		b.fail(fmt.Errorf("cannot find your home folder: %w", err))
		return
	}
	b.bind(bwrap.Writable, home, rule).Source = b.Project.Home()
	if b.Policy.SharedHome {
		for _, path := range b.expand("/", "$XDG_CACHE_HOME") {
			if cache, ok := b.vet(path); ok {
				b.bind(bwrap.Writable, cache, sharedRule)
			}
		}
	}
}
