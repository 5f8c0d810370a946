package doctor

import (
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
	"boxenv/internal/registry"
	"boxenv/internal/workspace/git/gitconfig"
)

// This file judges the replies of the host and a box. Those may contain secrets, so all that it quotes of them is a
// program's path, a version, a host's name, the user's identity in git, and the names of settings.

// comparison is what is alike on the host and in a box, and what is not.
type comparison struct {
	alike []string
	// boxOnly lists what works in the box, but could not be compared with the host.
	boxOnly     []string
	differences []plan.Gap
}

func (c *comparison) differs(fact, fix string) {
	c.differences = append(c.differences, plan.Gap{Fact: fact, Fix: fix})
}

// contrast words a difference. subject ends with its verb, as in "node is".
func contrast(subject, onHost, inBox string) string {
	return subject + " " + onHost + " on the host, but " + inBox + " in the box"
}

// explainFix is the fix for a program that the box does not have.
func explainFix(path string) string {
	return "`boxenv explain " + shellescape.Quote(path) + "` says why a box lacks it, and what would change that"
}

// sides has the replies of the host and of a box.
type sides struct {
	host, box replies
	// installed returns where the user's shell finds a program, or "". That may be in a folder that a box could
	// write, and so not the program that has replied for the host.
	installed func(program string) string
	// boxHome is the path on the host of the box's home.
	boxHome string
}

// hasHostReply reports whether the host has replied to a command with the program that the user's shell would run.
func (s sides) hasHostReply(command string) bool {
	host := s.host[command]
	return host.ok && host.path == s.installed(programOf(command))
}

// versions compares the tools, given the command that prints the version of each.
func (s sides) versions(commands []string) comparison {
	var c comparison
	for _, command := range commands {
		s.compareVersion(&c, command)
	}
	return c
}

func (s sides) compareVersion(c *comparison, command string) {
	name := programOf(command)
	path := s.installed(name)
	host := s.host[command]
	box := s.box[command]
	failsOnBothSides := host.path == path && !host.ok && !box.ok
	if path == "" || failsOnBothSides {
		return
	}

	onHost := versionIn(host.output)
	inBox := versionIn(box.output)
	// The first two words leave out the pipe that some commands have.
	learnFix := "`boxenv learn -- " + strings.Join(strings.Fields(command)[:2], " ") +
		"` shows why, and finds what to grant"

	switch {
	case box.path == "":
		c.differs(name+" is not in the box; the host has "+path, learnFix)
	case !box.ok:
		c.differs(name+" fails in the box", learnFix)
	case box.path != path:
		c.differs(contrast(name+" is", path, text.Clip(box.path)), explainFix(path))
	case !s.hasHostReply(command):
		c.boxOnly = append(c.boxOnly, name+" "+inBox)
	case onHost != inBox:
		c.differs(contrast(name+" is", onHost, inBox),
			"pass the variable that picks its version with "+policy.Command("env.pass", "NAME")+
				", or the file with "+policy.Command("files.read", "FILE"))
	default:
		c.alike = append(c.alike, name+" "+inBox)
	}
}

// versionIn returns the first number with a dot in a tool's output, or "".
func versionIn(output string) string {
	return regexp.MustCompile(`\d{1,6}(\.\d{1,6}){1,3}`).FindString(output)
}

// registries compares the package managers' registries, given the command that prints those of each.
// Each of the planned registries counts as alike unless its tool's replies differ.
func (s sides) registries(commands []string, planned []registry.Registry) comparison {
	var c comparison
	var differing []string
	for _, command := range commands {
		if !s.hasHostReply(command) || !s.box[command].ok {
			continue
		}
		onHost := addresses(s.host[command].output)
		inBox := addresses(s.box[command].output)
		if slices.Equal(onHost, inBox) {
			continue
		}
		differing = append(differing, programOf(command))
		c.differs(contrastRegistries(programOf(command), onHost, inBox),
			"unless a line below names the cause, look for env.set in `boxenv config list`, "+
				"or for one that a box has saved in "+s.boxHome)
	}

	for _, r := range planned {
		// A program's name may be longer than its tool's, as pip3 is.
		differs := slices.ContainsFunc(differing, func(name string) bool { return strings.HasPrefix(name, r.Tool) })
		// Maven blocks a repository by giving it this address.
		isBlocked := strings.Contains(r.URL, "//0.0.0.0")
		if !differs && !isBlocked {
			c.alike = append(c.alike, r.Tool+" "+r.URL)
		}
	}
	return c
}

// addresses returns the URLs in a tool's output, without their schemes and credentials.
func addresses(output string) []string {
	var all []string
	for _, piece := range strings.Split(output, "://")[1:] {
		// A password may contain any character, so all up to the last @ goes.
		address := piece[strings.LastIndexByte(piece, '@')+1:]
		if end := strings.IndexAny(address, " \t\r\n,|'\"\\"); end >= 0 {
			address = address[:end]
		}
		all = append(all, strings.TrimSuffix(address, "/"))
	}
	return all
}

// contrastRegistries words the difference between two lists of addresses.
func contrastRegistries(program string, onHost, inBox []string) string {
	hostText := hostsOf(onHost)
	boxText := hostsOf(inBox)
	if boxText == hostText && len(onHost) > 0 {
		boxText = "another path there"
	}
	return contrast(program+" uses", hostText, boxText)
}

// hostsOf names the hosts of some addresses. It leaves out the paths, which may contain a token.
func hostsOf(addresses []string) string {
	var hosts []string
	for _, address := range addresses {
		host, _, _ := strings.Cut(address, "/")
		if !plain.Is("URL", "https://"+host) {
			host = "a host whose name could be a secret"
		}
		hosts = append(hosts, host)
	}

	names := strings.Join(hosts, ", ")
	if names == "" {
		return "its default"
	}
	return names
}

// identityKeys decide whose name is on a commit.
var identityKeys = []string{
	"user.name", "user.email", "author.name", "author.email", "committer.name", "committer.email",
}

// gitSettings compares git's config on the host and in a box. It compares values only for the identity and for
// drivers, which are git's filters and its programs for diff and merge. Those in lostDrivers have a gap already.
func (s sides) gitSettings(host, box gitconfig.Config, lostDrivers []string) comparison {
	c := compareIdentity(host, box)

	var missing, differingDrivers []string
	for _, setting := range host {
		driver := plan.DriverOf(setting.Key)
		isOverridden := setting.Value != host.Get(setting.Key)
		if isOverridden || slices.Contains(identityKeys, setting.Key) || slices.Contains(lostDrivers, driver) {
			continue
		}
		// A box gets the settings of an included file, in place of the include.
		if !hasKey(box, setting.Key) && !strings.HasPrefix(setting.Key, "include") {
			missing = append(missing, setting.Key)
			continue
		}
		if driver == "" {
			continue
		}

		if gap, differs := s.driverGap(driver, setting, box); differs {
			c.differences = append(c.differences, gap)
			differingDrivers = append(differingDrivers, driver)
		} else {
			c.alike = append(c.alike, driver)
		}
	}
	if len(missing) > 0 {
		c.differs("a box does not get "+strings.Join(ui.Few(gitconfig.Names(missing)), ", "),
			"only settings that are known to hold no credential pass; "+
				"set those that a box needs with `git config --local`")
	}

	// A driver has several settings. It is listed once, and as alike only if all of them are.
	c.alike = slices.Compact(c.alike)
	c.alike = slices.DeleteFunc(c.alike, func(name string) bool { return slices.Contains(differingDrivers, name) })
	c.differences = slices.Compact(c.differences)
	return c
}

func compareIdentity(host, box gitconfig.Config) comparison {
	var c comparison
	for _, key := range identityKeys {
		onHost := host.Get(key)
		inBox := box.Get(key)
		if onHost != inBox {
			c.differs(text.Clip(contrast(key+" is", strconv.Quote(onHost), strconv.Quote(inBox))), unsetFix(key))
		} else if onHost != "" {
			c.alike = append(c.alike, onHost)
		}
	}
	return c
}

// unsetFix is the fix for a setting that a box has made in its own home.
func unsetFix(key string) string {
	return "a box has its own setting; `boxenv run -- git config --global --unset " + shellescape.Quote(key) +
		"` removes it"
}

func hasKey(config gitconfig.Config, key string) bool {
	return slices.ContainsFunc(config, func(setting gitconfig.Setting) bool { return setting.Key == key })
}

// driverGap says how one of the host's settings of a driver works in another way in the box, if it does.
func (s sides) driverGap(driver string, setting gitconfig.Setting, box gitconfig.Config) (plan.Gap, bool) {
	if box.Get(setting.Key) != setting.Value {
		return plan.Gap{Fact: setting.Key + " has another value in the box", Fix: unsetFix(setting.Key)}, true
	}

	program := driverProgram(setting)
	if program == "" {
		return plan.Gap{}, false
	}
	path := s.installed(program)
	if path == "" || s.box[program].path != "" {
		return plan.Gap{}, false
	}
	return plan.Gap{Fact: driver + " runs " + program + ", which is not in the box", Fix: explainFix(path)}, true
}

// driverPrograms lists the programs that the drivers in a config search for on PATH.
func driverPrograms(config gitconfig.Config) []string {
	var programs []string
	for _, setting := range config {
		if program := driverProgram(setting); program != "" {
			programs = append(programs, program)
		}
	}
	return programs
}

// driverProgram returns the program that a driver's command searches for on PATH. It returns "" for any other
// setting, and for a command that starts with a path or with the shell's syntax.
func driverProgram(setting gitconfig.Setting) string {
	program := programOf(setting.Value)
	if !plan.RunsProgram(setting.Key) || strings.ContainsAny(program, `/"'$=\`) {
		return ""
	}
	return program
}
