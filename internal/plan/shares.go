package plan

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/policy"
)

// This file gives a box the sockets and devices that the user's `share` names, such as the SSH agent or the GPU.

func (b *builder) addShares() {
	for _, entry := range b.Policy.Share {
		b.addShare(entry)
	}
}

func (b *builder) addShare(entry policy.Rule) {
	share := b.Policy.Profiles.Shares[entry.Value]
	rule := ByShare.For(entry.Value + " in " + entry.Origin)

	hostHasIt := false
	for _, bind := range share.Binds {
		isBound := b.addSharedBind(bind, rule)
		if isBound && bind.Proves {
			hostHasIt = true
		}
	}
	for _, path := range b.expand("/", share.Devices...) {
		b.add(hostMount(HostDevice, path, rule))
		hostHasIt = true
	}
	if !hostHasIt {
		err := fmt.Errorf("cannot share %s: %s", entry.Value, share.Missing)
		b.fail(ui.WithHint(err, policy.Removal(entry.Scope, "share", entry.Value)+" does without"))
	}

	for _, path := range b.expand("/", share.Read...) {
		b.addSharedFile(path, rule)
	}
	b.pass(rule, share.Env...)
	for name, value := range share.Set {
		b.set(name, value, rule)
	}
	b.addSharedPort(share.PortVar)
}

// addSharedBind mounts the first of a bind's sources that may be shared, and reports whether there is one.
func (b *builder) addSharedBind(bind policy.Bind, rule Rule) bool {
	to := b.fillSharePath(bind.To)
	if to == "" {
		return false
	}

	for _, from := range bind.From {
		source, err := b.Host.Tree.Resolve(b.fillSharePath(from))
		if err != nil || !b.isShareable(bind, source) {
			continue
		}

		mount := Mount{Kind: HostReadOnly, Path: to, Source: source.Path, Rule: rule, explicit: true}
		if bind.Cookies {
			mount.Kind = File
			mount.Mode = privateMode
			mount.Cookies = ":" + b.displayNumber()
		}
		b.add(mount)
		if bind.Var != "" {
			b.set(bind.Var, cmp.Or(bind.Value, to), rule)
		}
		return true
	}
	return false
}

// isShareable judges a bind's source. A variable may name it, so it must not be a folder, a box's choice, or the bus.
func (b *builder) isShareable(bind policy.Bind, source hostfs.Resolved) bool {
	if source.Info.IsDir() || source.Touches(b.untrusted) || hostfs.WithinAny(source.Path, b.neverShown()) {
		return false
	}
	mustBeSocket := bind.Var != "" && !bind.Cookies
	return !mustBeSocket || source.Info.Mode().Type() == fs.ModeSocket
}

// addSharedFile mounts a file that goes with a share, such as ~/.ssh/known_hosts, where programs expect it. The file
// may lie among the credentials, but as a link it must not bring in one of those.
func (b *builder) addSharedFile(path string, rule Rule) {
	target, err := b.follow(path)
	if err != nil || target.Touches(b.writable) {
		return
	}
	place := b.canonicalFolder(path)
	isLink := target.Path != place
	if isLink && hostfs.WithinAny(target.Path, b.secretPaths) {
		return
	}

	if relative, inHome := strings.CutPrefix(path, b.Host.Env["HOME"]+"/"); inHome {
		place = filepath.Join(b.Project.Dirs.Home, relative)
	}
	b.add(Mount{Kind: HostReadOnly, Path: place, Source: target.Path, Rule: rule, explicit: true})
}

// addSharedPort adds the port that a variable names to net.host_ports, in the builder's own copy of the policy.
func (b *builder) addSharedPort(variable string) {
	number, err := strconv.ParseUint(b.Host.Env[variable], 10, 16)
	if err != nil {
		return
	}
	port := uint16(number)
	if !slices.Contains(b.Policy.HostPorts, port) {
		b.Policy.HostPorts = append(slices.Clip(b.Policy.HostPorts), port)
	}
}

// fillSharePath replaces ~ and every variable in a share's path. It returns "" if a variable is empty.
func (b *builder) fillSharePath(pattern string) string {
	if relative, inHome := strings.CutPrefix(pattern, "~/"); inHome {
		pattern = "$HOME/" + relative
	}

	isComplete := true
	path := os.Expand(pattern, func(name string) string {
		value := b.shareVariable(name)
		if value == "" {
			isComplete = false
		}
		return value
	})
	if !isComplete || !filepath.IsAbs(path) {
		return ""
	}
	return filepath.Clean(path)
}

// shareVariable returns a variable of the host's, or one of the few that exist only in the shares' paths.
func (b *builder) shareVariable(name string) string {
	switch name {
	case "HOME":
		return b.Project.Dirs.Home
	case "UID":
		return strconv.Itoa(b.Host.UID)
	case "DISPLAY_NUMBER":
		return b.displayNumber()
	case "DOCKER_SOCKET":
		return strings.TrimPrefix(b.Host.Env["DOCKER_HOST"], "unix://")
	default:
		return b.Host.Env[name]
	}
}

// displayNumber returns the 1 of DISPLAY=:1.0.
func (b *builder) displayNumber() string {
	number, _, _ := strings.Cut(strings.TrimPrefix(b.Host.Env["DISPLAY"], ":"), ".")
	return number
}
