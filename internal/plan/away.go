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

// This file is the two boxes of a run on another machine: what that takes from the one here, and the one there.

// The names of two of the trees that travel, and the folder in which the box there keeps its records.
const (
	HomeTree       = "home"
	FilesTree      = "files"
	MachineJournal = runDir + "/books"
)

// MachineCopy is what another machine takes from a box here.
type MachineCopy struct {
	Trees    []synced.Tree // the work tree comes first
	Memory   []string      // the files that tell of keys
	Drop     []string      // the variables that mean nothing there
	Tools    []string      // the links to boxenv
	Path     []string      // PATH's folders in the project
	Filtered bool          // it has a network
}

// MachineCopy takes the project, and the settings of the agents, git and the package managers. It takes no toolchain and no other folder.
func (s Inputs) CopyForMachine(p Plan) MachineCopy {
	a := MachineCopy{Filtered: p.Net.Mode.Filtered(), Drop: []string{"PATH", "HOME", "USER", "LOGNAME"}}
	for i, path := range s.Project.Trees() {
		a.Trees = append(a.Trees, synced.Tree{Name: []string{"tree", synced.GitTree}[i], Path: path})
	}
	for _, cover := range p.EnvFiles {
		if name, ok := strings.CutPrefix(cover.Path, s.Project.Root+"/"); ok {
			a.Trees[0].Keep = append(a.Trees[0].Keep, name)
		}
	}
	var programs, system []string
	rules := []string{gitConfigRule}
	for _, agent := range p.Agents {
		rules = append(rules, "the "+agent.Profile.Name+" profile")
		programs = append(programs, s.canonical("/", agent.Profile.System...)...)
	}
	files, home := synced.Tree{Name: FilesTree, Path: ownFiles, OneWay: true}, synced.Tree{Name: HomeTree, Path: s.Project.Dirs.Home, OneWay: true}
	for _, m := range p.Mounts {
		isSetting := slices.Contains(rules, m.Rule)
		name, inHome := strings.CutPrefix(m.Path, home.Path+"/")
		switch top := strings.Split(m.Path+"//", "/"); {
		case m.Key != "" || m.Path == Secrets:
			a.Memory, files.Skip = append(a.Memory, m.Path), append(files.Skip, strings.TrimPrefix(m.Path, ownFiles+"/"))
		case m.Kind == Link && m.Source == Self:
			a.Tools = append(a.Tools, m.Path)
		case inHome && (!isSetting || hostfs.WithinAny(m.Path, programs)) && !hostfs.Within(m.Source, ownFiles):
			home.Skip = append(home.Skip, name)
		case top[1] == "etc" && isSetting && m.Path != "/etc/gitconfig" && (top[3] != "" || s.Host.Tree.List(m.Path) != nil):
			system = append(system, top[2])
		}
	}
	a.Trees = append(a.Trees, files, home)
	for _, name := range slices.Compact(system) {
		a.Trees = append(a.Trees, synced.Tree{Name: "etc-" + name, Path: "/etc/" + name, OneWay: true})
	}
	inProject := func(path string) bool { return hostfs.Within(path, s.Project.Root) }
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		v, value := p.Env[name], s.Host.Env[name]
		if v.FromHost && filepath.IsAbs(value) && !inProject(value) && !strings.HasPrefix(v.Rule, "env.") && v.Rule != exportRule && xdgDefaults[name] == "" {
			a.Drop = append(a.Drop, name)
		}
	}
	a.Path = slices.DeleteFunc(filepath.SplitList(p.Env["PATH"].Value), func(dir string) bool { return !inProject(dir) })
	return a
}

// CheckForMachine returns why a repository cannot be copied to another machine.
func CheckForMachine(facts gitfacts.Facts, controls gitfacts.Controls) error {
	if len(controls.Borrowed) > 0 {
		return ui.WithHint(fmt.Errorf("this repository borrows objects from %s, which would stay here", controls.Borrowed[0]),
			"run `git repack -a -d`, and delete .git/objects/info/alternates")
	}
	for _, repo := range facts.All() {
		for _, setting := range repo.Config {
			if setting.Local && holdsCredential(setting) {
				return ui.WithHint(fmt.Errorf("%s in %s/config may hold a credential, and that file would go to the other machine",
					gitconfig.Names([]string{setting.Key})[0], repo.Layout.Common), "move it to your global git config, or to a credential helper")
			}
		}
	}
	return nil
}

func holdsCredential(setting gitconfig.Setting) bool {
	key := strings.ToLower(setting.Key)
	for _, word := range []string{setting.Value, key[strings.IndexByte(key, '.')+1:]} {
		if address, err := url.Parse(word); err == nil && address.User != nil {
			_, hasPassword := address.User.Password()
			if hasPassword || strings.HasPrefix(address.Scheme, "http") && len(address.User.Username()) >= 20 { // A token can stand for the user.
				return true
			}
		}
	}
	last := key[strings.LastIndexByte(key, '.')+1:]
	return text.Matches([]string{"extraheader", "*pass", "*password", "*token", "*secret"}, last) && last != "askpass" ||
		last == "helper" && strings.Contains(setting.Value, "password=")
}

// BuildOnMachine returns the plan of the box on the other machine: its own system and toolchains, and each tree at the path that it has here.
// dirOf returns the folder that holds a tree. Its only way out is its standard streams.
func (s Inputs) BuildOnMachine(a MachineCopy, dirOf func(tree string) string, books, temp string) (Plan, error) {
	const rule = "the run"
	b := Begin(s).tools.builder
	for _, agent := range b.Policy.Profiles.Agents {
		b.read(rule, slices.DeleteFunc(b.expand("/", agent.System...), func(path string) bool { return hostfs.Within(path, "/etc") })...)
	}
	b.mounts = slices.DeleteFunc(b.mounts, func(m Mount) bool { return m.Path == Secrets })
	for _, tree := range a.Trees {
		b.add(Mount{Kind: HostWritable, Path: tree.Path, Source: dirOf(tree.Name)}, rule)
	}
	for _, tool := range a.Tools {
		b.add(Mount{Kind: Link, Path: tool, Source: Self}, rule)
	}
	b.add(Mount{Kind: HostWritable, Path: MachineJournal, Source: books}, rule)
	b.add(Mount{Kind: HostWritable, Path: Temp, Source: temp}, rule)
	b.add(Mount{Kind: Link, Path: "/etc/gitconfig", Source: ownFiles + "/gitconfig"}, rule)
	if b.addEnvironment(); a.Filtered {
		b.teachClients(rule)
		b.useOwnDNS("/etc", rule)
	}
	b.set("PATH", strings.Join(append(slices.Clip(a.Path), b.path()), ":"), rule)
	b.plan.Mounts = b.finalMounts()
	b.handOverToFilter()
	return b.plan, b.err
}

// AsRoot returns the plan for a kernel under which the user has the number 0.
func (p Plan) AsRoot() Plan {
	p.Mounts = slices.Clone(p.Mounts)
	for i, m := range p.Mounts {
		first, _, _ := strings.Cut(string(m.Data), "\n")
		if fields := strings.Split(first, ":"); m.Path == "/etc/passwd" && len(fields) > 3 {
			fields[2], fields[3] = "0", "0"
			p.Mounts[i].Data = slices.Concat([]byte(strings.Join(fields, ":")+"\n"), m.Data)
		}
	}
	return p
}
