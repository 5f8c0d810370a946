package plan

import (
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
	Profile   policy.Agent
	Running   bool // it is the command
	Copies    []Transfer
	Documents []Document
	Login     Transfer // zero if the box uses the host's own folder
	OwnKey    bool     // the project has a key for it, so it gets no login
	Projects  []string // the paths under which it may file this project
}

func (s Setting) agentDir(profile policy.Agent) string {
	if dir := s.Host.Env[profile.DirVar]; filepath.IsAbs(dir) {
		return dir
	}
	return s.place(profile.Dir)
}

func (b *builder) addAgents() {
	command := filepath.Base(b.Command[0])
	_, hasProfile := b.Policy.Profiles.Agents[command]
	if command == b.Command[0] && (hasProfile || slices.Contains(b.Policy.Agents, command)) {
		var err error
		b.plan.Program, err = b.FindAgent(command)
		b.fail(err)
	}
	names := append(slices.Clone(b.Policy.Agents), command)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if profile, ok := b.Policy.Profiles.Agents[name]; ok {
			b.addAgent(profile, name == command)
		}
	}
}

func (b *builder) addAgent(profile policy.Agent, running bool) {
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
		Profile: profile, Running: running, OwnKey: billed != "" || slices.ContainsFunc(profile.OtherKeys, has),
		Projects: []string{b.Project.Root, b.Project.Identity(), b.Host.Dir},
	}
	a := agentPlanner{b, &agent, rule, b.agentDir(profile), strings.TrimPrefix(profile.Dir, "~/"), billed}
	a.addDocuments()
	if b.Policy.SharedHome {
		a.share()
	} else {
		a.bring()
	}
	b.read(rule, b.expand("/", profile.System...)...)
	b.plan.Agents = append(b.plan.Agents, agent)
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
	boxDir  string // relative to the home
	billed  string
}

// inBox returns the box's path for a path relative to the agent's folder.
func (a agentPlanner) inBox(relative string) string {
	return filepath.Join(a.Project.Dirs.Home, a.boxDir, relative)
}

// source returns a regular file of the host's that may be copied, or "".
func (a agentPlanner) source(path string) string {
	target, err := a.Host.Tree.Resolve(path)
	if err != nil || !target.Info.Mode().IsRegular() || hostfs.WithinAny(target.Path, a.secrets) {
		return ""
	}
	// The project may be the user's dotfiles, but a link in it is the box's to repoint.
	if target.Touches(a.writable) && !hostfs.WithinAny(target.Path, a.writable) {
		return ""
	}
	return target.Path
}

func (a agentPlanner) addDocuments() {
	for _, document := range a.Profile.Documents {
		from, to := filepath.Join(a.hostDir, document.File), filepath.Join(a.boxDir, document.File)
		if document.BesideDir {
			to = document.File
			if !filepath.IsAbs(a.Host.Env[a.Profile.DirVar]) {
				from = filepath.Join(a.Project.Dirs.Home, document.File)
			}
		}
		if document.BesideDir || !a.Policy.SharedHome {
			a.Documents = append(a.Documents, Document{Transfer{a.source(from), to}, document})
		}
	}
}

// bring gives the project's own home the user's instructions, skills and login.
func (a agentPlanner) bring() {
	for _, path := range a.expand(a.hostDir, a.Profile.Copy...) {
		relative, _ := filepath.Rel(a.hostDir, path)
		if from := a.source(path); from != "" {
			a.Copies = append(a.Copies, Transfer{from, filepath.Join(a.boxDir, relative)})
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
	login := a.Profile.Login
	if login.File == "" {
		return
	}
	a.Login = Transfer{a.source(filepath.Join(a.hostDir, login.File)), filepath.Join(a.boxDir, login.File)}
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
		if a.hostDir != a.place(a.Profile.Dir) {
			a.set(a.Profile.DirVar, a.hostDir, sharedRule)
			for i := range a.Documents {
				a.Documents[i].From = "" // It has moved into the shared folder.
			}
		}
		if login := a.source(filepath.Join(dir.Path, a.Profile.Login.File)); a.OwnKey && hostfs.Within(login, dir.Path) {
			a.addLogin(HiddenFile, login)
			keyInFile = true
		}
	}
	if a.billed != "" && !keyInFile {
		args = slices.Concat(args, a.Profile.SharedKeyArgs)
	}
	if a.Running {
		a.plan.Args = slices.Concat(a.Command[:1], args, a.Command[1:])
	}
}

// addLogin adds a login file that holds the project's key, or nothing.
func (a agentPlanner) addLogin(kind Kind, path string) {
	mount := Mount{Kind: kind, Path: path, Data: []byte("{}"), Mode: 0o600, Rule: a.rule}
	if a.Profile.Login.KeyField != "" {
		mount.Key, mount.KeyField = a.billed, a.Profile.Login.KeyField
	}
	a.mounts = append(a.mounts, mount)
}
