package learn

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/plan"
)

// Grant is one entry of a list in the config.
type Grant struct {
	Setting string
	Value   string
}

// These are the settings that a Grant can have.
const (
	ReadSetting  = "files.read"
	WriteSetting = "files.write"
	HostSetting  = "net.allow"
	PortSetting  = "net.host_ports"
)

// includes reports a grant of a path that makes the other needless.
func (g Grant) includes(other Grant) bool {
	return g.Setting == other.Setting && hostfs.Within(other.Value, g.Value)
}

// Failure is what is known of a run that has failed.
type Failure struct {
	Plan   plan.Plan
	Misses []Miss
	// Hosts lists the names that would have to be allowed.
	Hosts []string
	// Local lists ports and private addresses, which only the user may open.
	Local []Grant
	// Output is the end of the command's standard error.
	Output string
}

// Proposal is a change to the config. Its paths are absolute.
type Proposal struct {
	Add    []Grant
	Remove []Grant
	// Withheld lists the paths that the command has complained of, and that are never proposed.
	Withheld []string
}

// Learner remembers the rounds of one command.
type Learner struct {
	plan.Inputs

	// granted lists what has been proposed, and not taken back.
	granted []Grant
	// useless lists the guesses that changed nothing.
	useless []Grant
	// guess is the last round's grant, if nothing spoke for that but its being the last miss.
	guess *Grant
	// seen lists every grant that could have been a guess so far.
	seen []Grant
	// output is the last round's.
	output string
}

// Propose returns what to change after a failure. Programs search for many files that they can do without, so a path
// counts if the command has named it in an error. If it has named none, the last miss is tried as a guess, and taken
// back if that changes nothing.
func (l *Learner) Propose(f Failure) Proposal {
	c := l.candidatesIn(f)
	p := Proposal{Withheld: c.withheld}

	// The command has got further if it says something else, or misses something new.
	sawNew := l.noteSeen(c.unnamed)
	gotFurther := sawNew || f.Output != l.output || len(c.named) > 0
	if l.guess != nil && !gotFurther {
		p.Remove = append(p.Remove, *l.guess)
		l.useless = append(l.useless, *l.guess)
	}
	l.guess = nil
	l.output = f.Output

	hasKnownCause := len(c.named) > 0 || len(c.withheld) > 0 || len(f.Local) > 0
	if !hasKnownCause && len(c.unnamed) > 0 {
		l.guess = &c.unnamed[len(c.unnamed)-1]
		p.Add = append(p.Add, *l.guess)
	}
	for _, grant := range c.named {
		l.add(f.Plan, &p, grant)
	}

	l.granted = slices.DeleteFunc(l.granted, func(g Grant) bool { return slices.Contains(p.Remove, g) })
	l.granted = append(l.granted, p.Add...)
	return p
}

// candidates are the grants that a failure suggests, and that have not been tried.
type candidates struct {
	// named lists the paths that the command's errors mention, and the hosts that it was refused.
	named []Grant
	// unnamed lists the other paths that it has missed.
	unnamed []Grant
	// withheld lists the paths that its errors mention, and that are not safe to grant.
	withheld []string
}

func (l *Learner) candidatesIn(f Failure) candidates {
	var c candidates
	for _, miss := range f.Misses {
		grant, helps := l.grantFor(f.Plan, miss)
		if !helps || slices.Contains(l.useless, grant) || slices.Contains(l.granted, grant) {
			continue
		}
		isNamed := l.mentions(f.Output, miss.Path)
		switch {
		case !l.isSafe(f.Plan, grant):
			if isNamed && !slices.Contains(c.withheld, grant.Value) {
				c.withheld = append(c.withheld, grant.Value)
			}
		case isNamed:
			c.named = append(c.named, grant)
		case !l.matches(l.Policy.Profiles.System.Probes, grant.Value):
			c.unnamed = append(c.unnamed, grant)
		}
	}
	for _, host := range f.Hosts {
		grant := Grant{HostSetting, host}
		if !slices.Contains(l.granted, grant) {
			c.named = append(c.named, grant)
		}
	}
	return c
}

// noteSeen reports whether any of grants is new.
func (l *Learner) noteSeen(grants []Grant) (sawNew bool) {
	for _, grant := range grants {
		if !slices.Contains(l.seen, grant) {
			l.seen = append(l.seen, grant)
			sawNew = true
		}
	}
	return sawNew
}

// mentions reports whether output has a path as a word: whole, from the working folder, or from the home.
func (l *Learner) mentions(output, path string) bool {
	const (
		before = `(^|[^\w./-])`
		after  = `/?($|[^\w./-]|\.\s)`
	)
	// Both paths are absolute, so this cannot fail.
	relative, _ := filepath.Rel(l.Host.Dir, path)
	for _, spelling := range []string{path, relative, l.fromHome(path)} {
		spelling = strings.ToValidUTF8(spelling, "?")
		// The plain search spares compiling an expression for each of many thousands of misses.
		if !strings.Contains(output, spelling) {
			continue
		}
		if regexp.MustCompile(before + regexp.QuoteMeta(spelling) + after).MatchString(output) {
			return true
		}
	}
	return false
}

func (l *Learner) fromHome(path string) string {
	return strings.Replace(path, l.Project.Dirs.Home+"/", "~/", 1)
}

func (l *Learner) matches(patterns []string, path string) bool {
	return text.Matches(patterns, l.fromHome(path))
}

// add puts a grant into a proposal, unless another makes it needless. Two paths in one folder become that folder.
func (l *Learner) add(box plan.Plan, p *Proposal, grant Grant) {
	all := slices.Concat(l.granted, p.Add)
	if grant.Setting == HostSetting {
		if !slices.Contains(all, grant) {
			p.Add = append(p.Add, grant)
		}
		return
	}
	if slices.ContainsFunc(all, func(g Grant) bool { return g.includes(grant) }) {
		return
	}

	folder := Grant{grant.Setting, filepath.Dir(grant.Value)}
	hasSibling := slices.ContainsFunc(all, func(g Grant) bool {
		return g.Setting == folder.Setting && filepath.Dir(g.Value) == folder.Value
	})
	if hasSibling && l.isSafe(box, folder) {
		grant = folder
	}

	for _, earlier := range l.granted {
		if grant.includes(earlier) && !slices.Contains(p.Remove, earlier) {
			p.Remove = append(p.Remove, earlier)
		}
	}
	p.Add = slices.DeleteFunc(p.Add, grant.includes)
	p.Add = append(p.Add, grant)
}
