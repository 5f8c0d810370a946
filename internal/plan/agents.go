package plan

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy"
)

const sharedRule = `home = "shared"`

// Transfer is a file of the host's, and its place relative to the box's home.
type Transfer struct {
	From, To string // From is empty if the host has no such file
}

// Document is a settings file to merge into the box's home.
type Document struct {
	Transfer
	policy.Document
}

// Agent is what the box's home gets for one agent.
type Agent struct {
	Profile    policy.Agent
	Running    bool // it is the command
	Copies     []Transfer
	Documents  []Document
	Login      Transfer       // zero if the box uses the host's own folder
	OwnKey     bool           // the project has a key for it or calls a gateway, so it gets no login
	Projects   []string       // the paths under which it may file this project
	Dir        string         // its folder, relative to the box's home
	Paths      hostfs.Renames // from the real path of the host's folder to that of the box's
	History    string         // the host's folder, if this project's sessions are to come from it
	ServerKeys []string       // the keys for its MCP servers
}

func (s Inputs) agentDir(profile policy.Agent) string {
	dir := s.Host.Env[profile.DirVar]
	if dir == "" {
		return s.place(profile.Dir)
	}
	if profile.Under {
		dir += profile.Dir[1:]
	}
	return absolute(s.Host.Dir, dir)
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// addAgents gives each agent its folder. finishAgents does the rest.
func (b *builder) addAgents() (agents []*agentPlanner) {
	command := filepath.Base(b.Command[0])
	_, hasProfile := b.Policy.Profiles.Agents[command]
	if command == b.Command[0] && (hasProfile || slices.Contains(b.Policy.Agents, command)) {
		var err error
		if b.plan.Program = command; !b.Project.IsForMachine() { // Another machine has its own.
			b.plan.Program, err = b.FindAgent(command)
		}
		b.fail(err)
	}
	names := append(slices.Clone(b.Policy.Agents), command)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if profile, ok := b.Policy.Profiles.Agents[name]; ok {
			agents = append(agents, b.addAgent(profile, name == command))
		}
	}
	return agents
}

// finishAgents comes after the other rules, because it asks what the box has.
func (t toolchains) finishAgents(agents []*agentPlanner) {
	for i, a := range agents {
		var settings layers
		if a.expected() || a.Login.From != "" || t.Policy.SharedHome {
			settings = a.load(a.Profile.Settings)
		}
		var withheld []string
		if a.expected() {
			withheld = a.loadEnvFile()
		}
		a.checkKeyring(settings)
		if a.addProviders(settings, withheld); a.expected() {
			a.addUses(t, agents, settings)
		}
		t.plan.Agents[i] = *a.Agent
	}
}

func (b *builder) addAgent(profile policy.Agent, running bool) *agentPlanner {
	rule := "the " + profile.Name + " profile"
	b.pass(rule, profile.Env...)
	for name, value := range profile.Set {
		b.set(name, value, rule)
	}
	has := func(name string) bool { return slices.Contains(b.Keys, name) }
	billed := ""
	if at := slices.IndexFunc(profile.BilledKeys, has); at >= 0 {
		billed = profile.BilledKeys[at]
		if profile.KeyVar != "" {
			b.plan.Env[profile.KeyVar] = Var{Key: billed, Rule: rule}
		}
	}
	if running {
		b.plan.BilledKey = billed
	}
	agent := Agent{
		Profile: profile, Running: running, OwnKey: billed != "" || b.Project.IsForMachine() || slices.ContainsFunc(profile.OtherKeys, has),
		Projects: []string{b.Project.Root, b.Project.Identity(), b.Host.Dir}, ServerKeys: b.Keys,
	}
	a := &agentPlanner{b, &agent, rule, b.agentDir(profile), billed}
	a.placeDir()
	a.addDocuments()
	if b.Policy.SharedHome {
		a.share()
	} else {
		a.bring()
	}
	b.read(rule, b.expand("/", profile.System...)...)
	b.plan.Agents = append(b.plan.Agents, agent)
	return a
}

// spareMountPoints leaves out the agents' files over which a rule mounts the host's own: replacing one would drop that mount.
func (b *builder) spareMountPoints() {
	mounted := func(t Transfer) bool {
		path := filepath.Join(b.Project.Dirs.Home, t.To)
		mount := enclosing(b.plan.Mounts, path)
		return t.To != "" && mount.Path == path && mount.Kind != Link
	}
	for i := range b.plan.Agents {
		agent := &b.plan.Agents[i]
		agent.Copies = slices.DeleteFunc(agent.Copies, mounted)
		agent.Documents = slices.DeleteFunc(agent.Documents, func(d Document) bool { return mounted(d.Transfer) })
		if mounted(agent.Login) {
			agent.Login = Transfer{}
		}
	}
}

type agentPlanner struct {
	*builder
	*Agent

	rule    string
	hostDir string
	billed  string
}

// expected reports that the agent is the command, or may be typed into the shell that is.
func (a agentPlanner) expected() bool {
	return a.Running || a.AllAgents || a.Command[0] == a.Host.Env["SHELL"] && len(a.Command) == 1
}

func (a agentPlanner) moved() bool { return a.Host.Env[a.Profile.DirVar] != "" }

// placeDir gives each folder of the host's its own in the box, so that two accounts share nothing.
// It has the same path if it can, because settings name their own folder.
func (a agentPlanner) placeDir() {
	if a.Dir = strings.TrimPrefix(a.Profile.Dir, "~/"); !a.moved() || a.Policy.SharedHome {
		return
	}
	home, value := a.Project.Dirs.Home, a.hostDir
	relative, _ := filepath.Rel(home, value)
	if !filepath.IsLocal(relative) {
		relative, _ = filepath.Rel(a.Host.Env["HOME"], value)
	}
	covered := slices.Concat(a.writable, a.secrets)
	for _, rule := range a.Policy.Read {
		covered = append(covered, a.canonical(a.Project.Root, rule.Value)...)
	}
	if at := filepath.Join(home, relative); !filepath.IsLocal(relative) || at == home || hostfs.WithinAny(at, covered) ||
		enclosing(a.mounts, at).Source != a.Project.Home() {
		relative = filepath.Join(fmt.Sprintf(".accounts/%.4x", sha256.Sum256([]byte(value))), a.Dir)
		value = filepath.Join(home, relative)
	}
	if a.Profile.Under {
		value = strings.TrimSuffix(value, a.Profile.Dir[1:])
	}
	a.Dir, a.Paths = relative, hostfs.Renames{a.Host.Tree.Canonical(a.hostDir): filepath.Join(home, relative)}
	a.set(a.Profile.DirVar, value, a.rule)
}

// documentPaths returns where a document is on the host, and in the box's home.
func (a agentPlanner) documentPaths(document policy.Document) (from, to string) {
	if document.BesideDir && !a.moved() {
		return filepath.Join(a.Project.Dirs.Home, document.File), document.File
	}
	return filepath.Join(a.hostDir, document.File), filepath.Join(a.Dir, document.File)
}

// inBox returns the box's path for a path relative to the agent's folder.
func (a agentPlanner) inBox(relative string) string {
	return filepath.Join(a.Project.Dirs.Home, a.Dir, relative)
}

// source returns a regular file of the host's that may be copied, or "".
func (a agentPlanner) source(path string) string {
	if target, ok := a.copyable(path); ok && target.Info.Mode().IsRegular() {
		return target.Path
	}
	return ""
}

// copyable is vet for a copy, which may come from the project, since that may be the user's dotfiles.
func (a agentPlanner) copyable(path string) (hostfs.Resolved, bool) {
	target, err := a.follow(path)
	// A box has the project's own files where they are, and no copy of them.
	if isBoxsChoice(err) && !hostfs.WithinAny(path, a.writable) {
		a.sayNotFollowed(path, err)
	}
	return target, err == nil && !hostfs.WithinAny(target.Path, a.secrets)
}

func (a agentPlanner) addDocuments() {
	for _, document := range a.Profile.Documents {
		if from, to := a.documentPaths(document); !a.Policy.SharedHome || document.BesideDir && !a.moved() {
			a.Documents = append(a.Documents, Document{Transfer{a.source(from), to}, document})
			for _, name := range a.ServerKeys {
				if document.Servers.Prefix != "" && a.source(from) != "" {
					a.plan.Env[document.Servers.Prefix+name] = Var{Key: name, Rule: a.rule}
				}
			}
		}
	}
}

// bring gives the project's own home the user's instructions, skills and login.
func (a agentPlanner) bring() {
	for _, path := range a.expand(a.hostDir, a.Profile.Copy...) {
		relative, _ := filepath.Rel(a.hostDir, path)
		if from := a.source(path); from != "" {
			a.Copies = append(a.Copies, Transfer{from, filepath.Join(a.Dir, relative)})
		}
	}
	for _, path := range a.expand(a.hostDir, a.Profile.Read...) {
		target, ok := a.vet(path)
		if !ok {
			continue
		}
		if relative, _ := filepath.Rel(a.hostDir, path); !filepath.IsLocal(relative) {
			a.bind(HostReadOnly, target, a.rule)
		} else {
			a.add(Mount{Kind: HostReadOnly, Path: a.inBox(relative), Source: target.Path}, a.rule)
			if target.Path != a.inBox(relative) {
				a.followDotfiles(target.Path, a.inBox(relative))
			}
		}
		a.followDotfiles(target.Path, target.Path)
	}
	if a.expected() && !a.Project.IsForMachine() {
		if dir, ok := a.copyable(a.hostDir); ok {
			a.History = dir.Path
		}
	}
	login := a.Profile.Login
	if login.File == "" {
		return
	}
	a.Login = Transfer{a.source(filepath.Join(a.hostDir, login.File)), filepath.Join(a.Dir, login.File)}
	if a.Project.IsForMachine() {
		a.Login.From = ""
	}
	if a.billed != "" && login.KeyField != "" {
		inMemory := filepath.Join(ownFiles, a.Profile.Name, login.File)
		a.add(Mount{Kind: Scratch, Path: filepath.Dir(inMemory)}, a.rule)
		a.addLogin(File, inMemory)
		a.add(Mount{Kind: Link, Path: a.inBox(login.File), Source: inMemory}, a.rule)
	}
}

// followDotfiles shows what the links in dir lead to, as they are read from seenAt.
func (a agentPlanner) followDotfiles(dir, seenAt string) {
	for _, entry := range a.Host.Tree.List(dir) {
		if entry.Type() != fs.ModeSymlink {
			continue
		}
		target, ok := a.vet(filepath.Join(dir, entry.Name()))
		switch {
		case !ok:
		case dir == seenAt:
			a.bind(HostReadOnly, target, a.rule)
		case !filepath.IsAbs(target.Links[0].Target):
			// A relative link leads elsewhere from the folder's place in the box.
			if at := filepath.Join(seenAt, target.Links[0].Target); hostfs.Within(at, a.Project.Dirs.Home) && !hostfs.Within(at, seenAt) {
				a.add(Mount{Kind: HostReadOnly, Path: at, Source: target.Path}, a.rule)
			}
		}
	}
}

// share gives the box the host's own folder.
func (a agentPlanner) share() {
	args := a.Profile.SharedArgs
	keyInFile := false
	if dir, ok := a.vet(a.hostDir); ok {
		a.bind(HostWritable, dir, sharedRule)
		keyInFile = a.OwnKey && a.hideSharedLogin()
	}
	a.pass(sharedRule, a.Profile.DirVar)
	if a.billed != "" && !keyInFile {
		args = slices.Concat(args, a.Profile.SharedKeyArgs)
	}
	if a.Running {
		a.plan.Args = slices.Concat(a.Command[:1], args, a.Command[1:])
	}
}

func (a agentPlanner) hideSharedLogin() bool {
	dir := a.Host.Tree.Canonical(a.hostDir)
	login := a.source(filepath.Join(dir, a.Profile.Login.File))
	if login != "" && hostfs.Within(login, dir) {
		a.addLogin(HiddenFile, login)
		return true
	}
	return false
}

// addLogin adds a login file that holds the project's key, or nothing.
func (a agentPlanner) addLogin(kind Kind, path string) {
	mount := Mount{Kind: kind, Path: path, Data: []byte("{}"), Mode: 0o600, Rule: a.rule}
	if a.Profile.Login.KeyField != "" && a.billed != "" {
		mount.Key, mount.KeyField = a.billed, a.Profile.Login.KeyField
	}
	a.mounts = append(a.mounts, mount)
}
