package plan

import (
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/plan/synced"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// This file plans a run on another machine. Such a run has two boxes. The one here is planned as usual, and what
// travels is copied out of it, so nothing can travel that a box here would not see. The one there mounts the copies.

// These name the trees that travel, besides git's own folder and those in /etc.
const (
	workTree = "tree"
	// HomeTree is the box's home.
	HomeTree = "home"
	// FilesTree has the files that are made for the run.
	FilesTree = "files"
)

// MachineCopy is what another machine takes from a box here.
type MachineCopy struct {
	// Trees lists the folders that are copied. The work tree comes first.
	Trees []synced.Tree
	// Memory lists the files that tell of keys, which must not reach that machine's disk.
	Memory []string
	// Drop names the variables that mean nothing there.
	Drop []string
	// Tools lists the links to boxenv.
	Tools []string
	// Path lists the folders on PATH that lie in the project.
	Path []string
	// Filtered reports that the box has a network, which then leads through the proxy here.
	Filtered bool
}

// CopyForMachine chooses what travels: the project, and the settings of the agents, git and the package managers. It
// takes no toolchain and no other folder.
func (in Inputs) CopyForMachine(p Plan) MachineCopy {
	c := MachineCopy{
		Trees:    in.projectTrees(p),
		Drop:     in.hostOnlyVariables(p),
		Filtered: p.Net.Mode.Filtered(),
	}
	in.addSettingsTrees(&c, p)

	for _, dir := range filepath.SplitList(p.Env["PATH"].Value) {
		if hostfs.Within(dir, in.Project.Root) {
			c.Path = append(c.Path, dir)
		}
	}
	return c
}

// projectTrees returns the work tree, and git's folder if that lies elsewhere.
func (in Inputs) projectTrees(p Plan) []synced.Tree {
	paths := in.Project.Trees()

	// Git ignores the env files, and their plain lines travel all the same.
	work := synced.Tree{Name: workTree, Path: paths[0]}
	for _, file := range p.EnvFiles {
		if name, inProject := strings.CutPrefix(file.Path, in.Project.Root+"/"); inProject {
			work.Keep = append(work.Keep, name)
		}
	}

	trees := []synced.Tree{work}
	for _, path := range paths[1:] {
		trees = append(trees, synced.Tree{Name: synced.GitTree, Path: path})
	}
	return trees
}

// addSettingsTrees adds the run's own files, the home and the agents' folders in /etc, and sorts the mounts in those
// into what travels and what does not.
func (in Inputs) addSettingsTrees(c *MachineCopy, p Plan) {
	files := synced.Tree{Name: FilesTree, Path: ownFiles, OneWay: true}
	home := synced.Tree{Name: HomeTree, Path: in.Project.Dirs.Home, OneWay: true}

	var installs []string
	for _, one := range p.Agents {
		installs = append(installs, in.canonical("/", one.Profile.System...)...)
	}

	var etcFolders []string
	for _, mount := range p.Mounts {
		isSettings := mount.Rule.Kind == ByGitConfig || mount.Rule.Kind == ByAgentProfile
		nameInHome, inHome := strings.CutPrefix(mount.Path, home.Path+"/")
		switch {
		case mount.Key != "" || mount.Path == Secrets:
			c.Memory = append(c.Memory, mount.Path)
			files.Skip = append(files.Skip, strings.TrimPrefix(mount.Path, ownFiles+"/"))
		case mount.Kind == Link && mount.Source == Self:
			c.Tools = append(c.Tools, mount.Path)
		case inHome && !hostfs.Within(mount.Source, ownFiles):
			if !isSettings || hostfs.WithinAny(mount.Path, installs) {
				home.Skip = append(home.Skip, nameInHome)
			}
		case isSettings:
			if folder, ok := in.etcFolder(mount.Path); ok {
				etcFolders = append(etcFolders, folder)
			}
		}
	}

	c.Trees = append(c.Trees, files, home)
	for _, name := range slices.Compact(etcFolders) {
		c.Trees = append(c.Trees, synced.Tree{Name: "etc-" + name, Path: "/etc/" + name, OneWay: true})
	}
}

// etcFolder returns the name of the folder in /etc that a path is, or lies in. A single file there does not travel.
func (in Inputs) etcFolder(path string) (string, bool) {
	rest, inEtc := strings.CutPrefix(path, "/etc/")
	if !inEtc || path == "/etc/gitconfig" {
		return "", false
	}
	name, _, isDeeper := strings.Cut(rest, "/")
	return name, isDeeper || in.Host.Tree.List(path) != nil
}

// hostOnlyVariables names the variables that the other machine has its own of, and those that a profile passes and
// that name a path which does not travel. The user's own variables go as they are.
func (in Inputs) hostOnlyVariables(p Plan) []string {
	names := []string{"PATH", "HOME", "USER", "LOGNAME"}
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		variable := p.Env[name]
		isUsersOwn := variable.Rule.Kind == ByPass || variable.Rule.Kind == ByExport
		_, leadsIntoHome := xdgDefaults[name]
		if !variable.FromHost || isUsersOwn || leadsIntoHome {
			continue
		}

		value := in.Host.Env[name]
		if filepath.IsAbs(value) && !hostfs.Within(value, in.Project.Root) {
			names = append(names, name)
		}
	}
	return names
}

// CheckForMachine returns why a repository cannot be copied to another machine.
func CheckForMachine(facts gitfacts.Facts, controls gitfacts.Controls) error {
	if len(controls.Borrowed) > 0 {
		err := fmt.Errorf("this repository borrows objects from %s, which would stay here", controls.Borrowed[0])
		return ui.WithHint(err, "run `git repack -a -d`, and delete .git/objects/info/alternates")
	}

	for _, repo := range facts.All() {
		for _, setting := range repo.Config {
			if setting.Local && mayContainCredential(setting) {
				err := fmt.Errorf("%s in %s/config may hold a credential, and that file would go to the other machine",
					publicKeyName(setting.Key), repo.Layout.Common)
				return ui.WithHint(err, "move it to your global git config, or to a credential helper")
			}
		}
	}
	return nil
}

// credentialSettings matches the last part of the git settings whose value is a credential.
var credentialSettings = []string{"extraheader", "*pass", "*password", "*token", "*secret"}

// mayContainCredential judges one of git's settings.
func mayContainCredential(setting gitconfig.Setting) bool {
	// A URL may also be the middle of a key, as in url.URL.insteadOf.
	key := strings.ToLower(setting.Key)
	afterSection := key[strings.IndexByte(key, '.')+1:]
	if urlHasCredential(setting.Value) || urlHasCredential(afterSection) {
		return true
	}

	switch name := key[strings.LastIndexByte(key, '.')+1:]; name {
	case "askpass":
		return false
	case "helper":
		return strings.Contains(setting.Value, "password=")
	default:
		return text.Matches(credentialSettings, name)
	}
}

// shortestToken is the length from which a user's name in an HTTP URL is taken for a token.
const shortestToken = 20

func urlHasCredential(word string) bool {
	address, err := url.Parse(word)
	if err != nil || address.User == nil {
		return false
	}
	if _, hasPassword := address.User.Password(); hasPassword {
		return true
	}
	return strings.HasPrefix(address.Scheme, "http") && len(address.User.Username()) >= shortestToken
}

// BuildOnMachine returns the plan of the box on the other machine, whose own inputs these are. The box has that
// machine's system and toolchains, and each tree at the path that it has on the user's. Its only way out is its
// standard streams. dirOf returns the folder that has a tree's copy, and journal and temp are folders for the run.
func (in Inputs) BuildOnMachine(c MachineCopy, dirOf func(tree string) string, journal, temp string) (Plan, error) {
	rule := ByMachineRun.Rule()
	b, _ := newBuilder(in, Run{})
	b.addHostBasics()

	// The agents' installs are this machine's own, while their folders in /etc are among the trees.
	for _, profile := range b.Policy.Profiles.Agents {
		for _, path := range b.expand("/", profile.System...) {
			if !hostfs.Within(path, "/etc") {
				b.read(rule, path)
			}
		}
	}

	// That file is among those that arrive later, and are kept in memory.
	b.mounts = slices.DeleteFunc(b.mounts, func(m Mount) bool { return m.Path == Secrets })
	for _, tree := range c.Trees {
		b.add(Mount{Kind: HostWritable, Path: tree.Path, Source: dirOf(tree.Name), Rule: rule})
	}
	for _, tool := range c.Tools {
		b.addLink(tool, Self, rule)
	}
	b.add(Mount{Kind: HostWritable, Path: MachineJournal, Source: journal, Rule: rule})
	b.add(Mount{Kind: HostWritable, Path: Temp, Source: temp, Rule: rule})
	b.addLink("/etc/gitconfig", gitConfigFile, rule)

	b.addEnvironment()
	if c.Filtered {
		b.pointJavaAndSSHAtProxy(rule)
		b.useOwnDNS("/etc", rule)
	}
	path := append(slices.Clip(c.Path), b.searchPath())
	b.set("PATH", strings.Join(path, ":"), rule)

	b.settleMounts()
	return b.plan, b.err
}
