package setup

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/base/plain"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/workspace/git/gitconfig"
)

// This file judges the answers. It quotes none but a version, a host's name, an identity and the names of settings.

// comparison is what is alike on the host and in a box, and what is not.
type comparison struct {
	alike       []string
	boxOnly     []string // what works in the box, and was not run on the host
	differences []plan.Gap
}

func (c *comparison) differs(fact, fix string) {
	c.differences = append(c.differences, plan.Gap{Fact: fact, Fix: fix})
}

func contrast(subject, onHost, inBox string) string {
	return subject + " " + onHost + " on the host, but " + inBox + " in the box"
}

func explain(path string) string {
	return "`boxenv explain " + shellescape.Quote(path) + "` says why a box lacks it, and what would change that"
}

// sides holds the answers. installed is where the user's shell finds each program, be that a folder which a box could write.
type sides struct {
	host, box replies
	installed func(program string) string
	boxHome   string // on the host
}

// trusted reports whether the host's answer comes from the program that the user's shell would run.
func (s sides) trusted(command string) bool {
	return s.host[command].ok && s.host[command].path == s.installed(programOf(command))
}

func (s sides) versions(commands []string) (c comparison) {
	number := regexp.MustCompile(`\d{1,6}(\.\d{1,6}){1,3}`)
	for _, command := range commands {
		name, box := programOf(command), s.box[command]
		path := s.installed(name)
		onHost, inBox := number.FindString(s.host[command].output), number.FindString(box.output)
		learn := "`boxenv learn -- " + strings.Join(strings.Fields(command)[:2], " ") + "` shows why, and finds what to grant"
		switch {
		case path == "" || s.host[command].path == path && !s.host[command].ok && !box.ok: // It does not work on either side.
		case box.path == "":
			c.differs(name+" is not in the box; the host has "+path, learn)
		case !box.ok:
			c.differs(name+" fails in the box", learn)
		case box.path != path:
			c.differs(contrast(name+" is", path, text.Clip(box.path)), explain(path))
		case !s.trusted(command):
			c.boxOnly = append(c.boxOnly, name+" "+inBox)
		case onHost != inBox:
			c.differs(contrast(name+" is", onHost, inBox),
				"pass the variable that picks its version with "+policy.Command("env.pass", "NAME")+", or the file with "+policy.Command("files.read", "FILE"))
		default:
			c.alike = append(c.alike, name+" "+inBox)
		}
	}
	return c
}

func (s sides) registries(commands []string) (c comparison) {
	for _, command := range commands {
		onHost, inBox := addresses(s.host[command].output), addresses(s.box[command].output)
		if s.trusted(command) && s.box[command].ok && !slices.Equal(onHost, inBox) {
			c.differs(contrast(programOf(command)+" uses", hostsOf(onHost, nil), hostsOf(inBox, onHost)),
				"unless a line below names the cause, look for env.set in `boxenv config list`, or for one that a box has saved in "+s.boxHome)
		}
	}
	return c
}

// addresses returns the URLs in a tool's answer, without their schemes and credentials.
func addresses(output string) (all []string) {
	for _, piece := range strings.Split(output, "://")[1:] {
		piece = piece[strings.LastIndexByte(piece, '@')+1:]
		if end := strings.IndexAny(piece, " \t\r\n,|'\"\\"); end >= 0 {
			piece = piece[:end]
		}
		all = append(all, strings.TrimSuffix(piece, "/"))
	}
	return all
}

// hostsOf leaves out the paths, which may hold a token. It tells its answer from the one for others.
func hostsOf(addresses, others []string) string {
	var hosts []string
	for _, address := range addresses {
		host, _, _ := strings.Cut(address, "/")
		if !plain.Is("URL", "https://"+host) {
			host = "a host whose name could be a secret"
		}
		hosts = append(hosts, host)
	}
	said := cmp.Or(strings.Join(hosts, ", "), "its default")
	if others != nil && said == hostsOf(others, nil) {
		return "another path there"
	}
	return said
}

// identityKeys decide whose name is on a commit.
var identityKeys = []string{"user.name", "user.email", "author.name", "author.email", "committer.name", "committer.email"}

// gitSettings compares the host's config with the box's. said are the filters and drivers that a gap names already.
func (s sides) gitSettings(host, box gitconfig.Config, said []string) (c comparison) {
	undo := func(key string) string {
		return "a box has its own setting; `boxenv run -- git config --global --unset " + shellescape.Quote(key) + "` removes it"
	}
	for _, key := range identityKeys {
		if onHost, inBox := host.Get(key), box.Get(key); onHost != inBox {
			c.differs(text.Clip(contrast(key+" is", strconv.Quote(onHost), strconv.Quote(inBox))), undo(key))
		} else if onHost != "" {
			c.alike = append(c.alike, onHost)
		}
	}
	var missing, unlike []string
	for _, setting := range host {
		key, driver := setting.Key, plan.DriverOf(setting.Key)
		switch inBox := slices.ContainsFunc(box, func(other gitconfig.Setting) bool { return other.Key == key }); {
		case slices.Contains(identityKeys, key), slices.Contains(said, driver), setting.Value != host.Get(key):
		case !inBox && !strings.HasPrefix(key, "include"):
			missing = append(missing, key)
		case driver == "":
		case box.Get(key) != setting.Value:
			unlike = append(unlike, driver)
			c.differs(key+" has another value in the box", undo(key))
		case s.lacks(driverProgram(setting)):
			program := driverProgram(setting)
			unlike = append(unlike, driver)
			c.differs(driver+" runs "+program+", which is not in the box", explain(s.installed(program)))
		default:
			c.alike = append(c.alike, driver)
		}
	}
	if len(missing) > 0 {
		c.differs("a box does not get "+strings.Join(ui.Few(gitconfig.Names(missing)), ", "),
			"only settings that are known to hold no credential pass; set those that a box needs with `git config --local`")
	}
	c.alike = slices.DeleteFunc(slices.Compact(c.alike), func(name string) bool { return slices.Contains(unlike, name) })
	c.differences = slices.Compact(c.differences)
	return c
}

// driverProgram returns the name that a driver's command looks for on PATH, or "".
func driverProgram(setting gitconfig.Setting) string {
	if program := programOf(setting.Value); plan.RunsProgram(setting.Key) && !strings.ContainsAny(program, `/"'$=\`) {
		return program
	}
	return ""
}

func (s sides) lacks(program string) bool {
	return program != "" && s.installed(program) != "" && s.box[program].path == ""
}
