package learn

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/plan"
)

// Grant is one entry of a list in the config.
type Grant struct{ Setting, Value string }

// The settings that a Grant can have.
const (
	ReadSetting  = "files.read"
	WriteSetting = "files.write"
	HostSetting  = "net.allow"
	PortSetting  = "net.host_ports"
)

// Failure is what is known of a run that failed.
type Failure struct {
	Plan   plan.Plan
	Misses []Miss
	Hosts  []string // what would have to be allowed
	Local  []Grant  // ports and private addresses, which are the user's to open
	Output string   // the end of its standard error
}

// Proposal is a change to the config. Its paths are absolute.
type Proposal struct {
	Add, Remove []Grant
	Withheld    []string // what the command complained of, but is never proposed
}

// Learner remembers the rounds of one command.
type Learner struct {
	plan.Inputs

	granted []Grant
	useless []Grant
	guess   *Grant // the last round's, if nothing spoke for it but its being the last miss
	seen    []Grant
	output  string
}

// Propose returns what to change after a failure. Programs look for many files that
// they can do without, so a path counts if the command has named it in an error.
// If it has named none, the last miss is tried, and taken back if that changes nothing.
func (l *Learner) Propose(f Failure) Proposal {
	var p Proposal
	var named, others []Grant
	progress := f.Output != l.output
	for _, miss := range f.Misses {
		grant, ok := l.grantFor(f.Plan, miss)
		isNamed := l.names(f.Output, miss.Path)
		switch {
		case !ok || slices.Contains(l.useless, grant) || slices.Contains(l.granted, grant):
		case !l.safe(f.Plan, grant):
			if isNamed && !slices.Contains(p.Withheld, grant.Value) {
				p.Withheld = append(p.Withheld, grant.Value)
			}
		case isNamed:
			named = append(named, grant)
		case !l.matches(l.Policy.Profiles.System.Probes, grant.Value):
			others = append(others, grant)
			if !slices.Contains(l.seen, grant) {
				l.seen, progress = append(l.seen, grant), true
			}
		}
	}
	for _, host := range f.Hosts {
		if grant := (Grant{HostSetting, host}); !slices.Contains(l.granted, grant) {
			named = append(named, grant)
		}
	}
	if l.guess != nil && !progress && len(named) == 0 {
		p.Remove, l.useless = append(p.Remove, *l.guess), append(l.useless, *l.guess)
	}
	if l.guess, l.output = nil, f.Output; len(named) == 0 && len(others) > 0 && len(p.Withheld)+len(f.Local) == 0 {
		l.guess = &others[len(others)-1]
		p.Add = []Grant{*l.guess}
	}
	for _, grant := range named {
		l.fold(f.Plan, &p, grant)
	}
	l.granted = append(slices.DeleteFunc(l.granted, func(g Grant) bool { return slices.Contains(p.Remove, g) }), p.Add...)
	return p
}

// names reports whether output has a path, whole or from the home or the working directory, as a word.
func (l *Learner) names(output, file string) bool {
	relative, _ := filepath.Rel(l.Host.Dir, file)
	for _, spelling := range []string{file, relative, strings.Replace(file, l.Project.Dirs.Home+"/", "~/", 1)} {
		if spelling = strings.ToValidUTF8(spelling, "?"); strings.Contains(output, spelling) &&
			regexp.MustCompile(`(^|[^\w./-])`+regexp.QuoteMeta(spelling)+`/?($|[^\w./-]|\.\s)`).MatchString(output) {
			return true
		}
	}
	return false
}

// fold adds a grant. Two in one folder become that folder.
func (l *Learner) fold(box plan.Plan, p *Proposal, grant Grant) {
	all := slices.Concat(l.granted, p.Add)
	isPath := grant.Setting != HostSetting
	if slices.ContainsFunc(all, func(g Grant) bool {
		return g == grant || isPath && g.Setting == grant.Setting && hostfs.Within(grant.Value, g.Value)
	}) {
		return
	}
	folder := Grant{grant.Setting, filepath.Dir(grant.Value)}
	isSibling := func(g Grant) bool { return g.Setting == grant.Setting && filepath.Dir(g.Value) == folder.Value }
	if isPath && l.safe(box, folder) && slices.ContainsFunc(all, isSibling) {
		grant = folder
	}
	covered := func(g Grant) bool { return isPath && g.Setting == grant.Setting && hostfs.Within(g.Value, grant.Value) }
	for _, g := range l.granted {
		if covered(g) && !slices.Contains(p.Remove, g) {
			p.Remove = append(p.Remove, g)
		}
	}
	p.Add = append(slices.DeleteFunc(p.Add, covered), grant)
}

// grantFor returns the grant with which a miss would not have happened, if there is one.
func (l *Learner) grantFor(box plan.Plan, miss Miss) (Grant, bool) {
	grant := Grant{ReadSetting, miss.Path}
	target, err := l.Boundary().Follow(miss.Path)
	if miss.Write {
		if grant.Setting = WriteSetting; errors.Is(err, fs.ErrNotExist) {
			grant.Value = filepath.Dir(miss.Path)
			target, err = l.Boundary().Follow(grant.Value)
		}
	}
	if err != nil || target.Touches(l.Writable()) || hostfs.WithinAny(target.Path, []string{"/proc", "/dev", "/sys"}) {
		return grant, false
	}
	access, _ := box.Access(target.Path)
	if miss.Write {
		return grant, access != plan.Writable && unix.Access(target.Path, unix.W_OK) == nil
	}
	return grant, (access == plan.Absent || access == plan.Hidden) && unix.Access(target.Path, unix.R_OK) == nil
}

// safe reports a path that is no credential, socket or folder of all programs, and for a write, nothing that the host runs.
func (l *Learner) safe(box plan.Plan, grant Grant) bool {
	target, err := l.Host.Tree.Resolve(grant.Value)
	system := l.Policy.Profiles.System
	if err != nil || box.Sensitive(target.Path) || l.TooWide(target.Path) || hostfs.Within(l.Project.Root, target.Path) ||
		l.matches(system.Crowded, target.Path) || hostfs.WithinAny(target.Path, l.AgentDirs()) ||
		l.secretName(filepath.Base(target.Path)) ||
		!target.Info.IsDir() && !target.Info.Mode().IsRegular() {
		return false
	}
	if target.Info.IsDir() && l.holdsSecret(target.Path) {
		return false
	}
	if grant.Setting != WriteSetting {
		return true
	}
	access, rule := box.Access(target.Path)
	relative, _ := filepath.Rel(l.Project.Dirs.Home, target.Path)
	isSettings := strings.HasPrefix(relative, ".") && filepath.IsLocal(relative) && !strings.HasPrefix(relative, ".cache/")
	return !isSettings && (access != plan.Readable || rule.Kind == plan.ByRead) &&
		!slices.ContainsFunc(l.HostSearch().Dirs, func(dir string) bool { return hostfs.Within(l.Host.Tree.Canonical(dir), target.Path) })
}

func (l *Learner) matches(patterns []string, file string) bool {
	return text.Matches(patterns, strings.Replace(file, l.Project.Dirs.Home+"/", "~/", 1))
}

func (l *Learner) secretName(name string) bool {
	return l.matches(l.Policy.Profiles.System.SecretNames, strings.ToLower(name))
}

// holdsSecret looks at a folder's first 20,000 entries for a socket or a credential's name.
func (l *Learner) holdsSecret(dir string) (found bool) {
	count := 0
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		found = err == nil && (entry.Type() == fs.ModeSocket || l.secretName(entry.Name()))
		if count++; found || count > 20_000 {
			return fs.SkipAll
		}
		return nil
	})
	return found
}
