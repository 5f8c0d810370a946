package plan

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
)

// This file adds what every box has: the system's files, boxenv itself, a user's account and a home.

// worldReadable is the permission bit that lets everybody read a file.
const worldReadable = 0o004

func (b *builder) addSystem() {
	rule := BySystem.Rule()
	for _, path := range slices.Concat(b.expand("/", b.Policy.Profiles.System.Read...), b.packageConfigs()) {
		b.addSystemPath(path)
	}
	b.add(Mount{Kind: Processes, Path: "/proc", Rule: rule})
	b.add(Mount{Kind: Devices, Path: "/dev", Rule: rule})
	b.add(Mount{Kind: Scratch, Path: Temp, Rule: rule})
	b.add(Mount{Kind: Scratch, Path: "/var/tmp", Rule: rule})
	b.addLink("/etc/mtab", "/proc/self/mounts", rule)

	b.addSelf()
	b.addFile(Secrets, "", ByBoxenv.Rule())
	b.addFile(Empty(false), "", ByBoxenv.Rule())
	b.add(Mount{Kind: Folder, Path: Empty(true), Rule: ByBoxenv.Rule()})

	b.addAccount()
	b.addHostname()
}

// addSelf puts boxenv's own program into the box.
func (b *builder) addSelf() {
	b.add(Mount{Kind: HostReadOnly, Path: Self, Source: b.Host.Self, Rule: ByBoxenv.Rule()})
}

// addSystemPath makes one of the system's files or folders readable.
func (b *builder) addSystemPath(path string) {
	target, ok := b.vet(path)
	if !ok {
		return
	}

	// A copy of a single file is far cheaper than a mount. In the box's home, it would be left behind on the disk.
	mount := hostMount(HostReadOnly, target.Path, BySystem.Rule())
	if !target.Info.IsDir() && !hostfs.Within(target.Path, b.Project.Dirs.Home) {
		mount.Kind = File
		mount.Mode = publicMode
	}
	b.addLinks(target.Links, mount.Rule)
	b.add(mount)
}

// packageConfigs returns what the distribution's packages have in /etc for everybody to read.
func (b *builder) packageConfigs() []string {
	var paths []string
	entries := b.Host.Tree.List("/etc")
	for _, pattern := range b.Policy.Profiles.System.Etc {
		// Most of these packages are not installed, and one listing tells that without a system call for each.
		firstName, _, _ := strings.Cut(pattern, "/")
		prefix, _, _ := strings.Cut(firstName, "*")
		if !hasNameWithPrefix(entries, prefix) {
			continue
		}

		for _, path := range b.Host.Tree.Glob("/etc", pattern) {
			target, err := b.Host.Tree.Resolve(path)
			if err == nil && target.Info.Mode()&worldReadable != 0 {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// hasNameWithPrefix searches a sorted listing.
func hasNameWithPrefix(entries []fs.DirEntry, prefix string) bool {
	at, _ := slices.BinarySearchFunc(entries, prefix, func(entry fs.DirEntry, name string) int {
		return cmp.Compare(entry.Name(), name)
	})
	return at < len(entries) && strings.HasPrefix(entries[at].Name(), prefix)
}

// addAccount writes the user's account into files. On the host it may come from a directory service, which the box
// cannot reach.
func (b *builder) addAccount() {
	rule := BySystem.Rule()
	asField := strings.NewReplacer(":", "_", "\n", "_")
	user := asField.Replace(b.Host.User)
	home := asField.Replace(b.Host.Env["HOME"])
	shell := asField.Replace(cmp.Or(b.Host.Env["SHELL"], "/bin/sh"))

	account := fmt.Sprintf("%s:x:%d:%d::%s:%s\n", user, b.Host.UID, b.Host.GID, home, shell)
	b.addFile("/etc/passwd", account+"nobody:x:65534:65534::/:/bin/false\n", rule)
	b.addFile("/etc/group", fmt.Sprintf("%s:x:%d:\nnogroup:x:65534:\n", user, b.Host.GID), rule)
	b.addFile("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n", rule)
}

// AsRoot returns the plan for a kernel under which the user has the number 0. The user's account comes first under
// that number too.
func (p Plan) AsRoot() Plan {
	const uidField, gidField = 2, 3

	p.Mounts = slices.Clone(p.Mounts)
	for i, mount := range p.Mounts {
		if mount.Path != "/etc/passwd" {
			continue
		}
		account, _, _ := strings.Cut(string(mount.Data), "\n")
		fields := strings.Split(account, ":")
		if len(fields) > gidField {
			fields[uidField] = "0"
			fields[gidField] = "0"
			p.Mounts[i].Data = slices.Concat([]byte(strings.Join(fields, ":")+"\n"), mount.Data)
		}
	}
	return p
}

// addHostname gives the box its name, and adds that to the host's /etc/hosts.
func (b *builder) addHostname() {
	rule := BySystem.Rule()
	b.addFile("/etc/hostname", Hostname+"\n", rule)

	hosts, _ := b.vet("/etc/hosts")
	b.addExtendedFile("/etc/hosts", hosts.Path, "\n"+loopbackLine, rule)
}

// addHome mounts the project's own home in the place of the user's.
func (b *builder) addHome() {
	home, err := b.Host.Tree.Resolve(b.Host.Env["HOME"])
	if err != nil {
		b.fail(fmt.Errorf("cannot find your home folder: %w", err))
		return
	}
	b.addLinks(home.Links, ByHome.Rule())
	b.add(Mount{Kind: HostWritable, Path: home.Path, Source: b.Project.Home(), Rule: ByHome.Rule()})

	if !b.Policy.SharedHome {
		return
	}
	for _, path := range b.expand("/", "$XDG_CACHE_HOME") {
		if cache, ok := b.vet(path); ok {
			b.bind(HostWritable, cache, BySharedHome.Rule())
		}
	}
}

// addTempFolder replaces the /tmp in memory with the run's folder on the host, if it has one.
func (b *builder) addTempFolder() {
	if b.run.Temp != "" {
		b.add(Mount{Kind: HostWritable, Path: Temp, Source: b.run.Temp, Rule: ByTempFolder.Rule()})
	}
}
