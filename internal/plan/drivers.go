package plan

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/plain"
	"boxenv/internal/base/text"
	"boxenv/internal/workspace/git/gitconfig"
)

// This file gives a box's git the user's filters, diff drivers and merge drivers, which are all called drivers here.
// Each comes whole or not at all, and none comes whose settings could contain a secret.

var (
	// driverSettings matches every setting of a driver.
	driverSettings = []string{"filter.*.*", "diff.*.*", "merge.*.*"}
	// driverCommands matches those whose value is a command.
	driverCommands = []string{
		"filter.*.clean", "filter.*.smudge", "filter.*.process", "diff.*.textconv", "diff.*.command", "merge.*.driver",
	}
	// passwordFlags are followed by a password in openssl and others. A single letter gives plain.Is no hint of that.
	passwordFlags = []string{"-k", "-K", "-p", "-P"}
)

// DriverOf returns the driver that a git setting belongs to, such as filter.nbstripout, or "".
func DriverOf(key string) string {
	if !text.Matches(driverSettings, key) {
		return ""
	}
	return key[:strings.LastIndexByte(key, '.')]
}

// RunsProgram reports a driver's setting whose value is a command.
func RunsProgram(key string) bool { return text.Matches(driverCommands, key) }

// userDrivers groups the settings of the user's own drivers by name, apart from those that the profile passes anyway.
func (b *builder) userDrivers() map[string]gitconfig.Config {
	drivers := map[string]gitconfig.Config{}
	for _, setting := range b.run.Git.Config {
		name := DriverOf(setting.Key)
		if name != "" && !setting.Local && !text.Matches(b.Policy.Profiles.System.Git, setting.Key) {
			drivers[name] = append(drivers[name], setting)
		}
	}
	return drivers
}

// addDrivers returns the settings of the drivers that can work in the box, and shows their programs.
func (b *builder) addDrivers() gitconfig.Config {
	var config gitconfig.Config
	drivers := b.userDrivers()
	for _, name := range slices.Sorted(maps.Keys(drivers)) {
		programs, problem := b.checkDriver(name, drivers[name])
		if problem != nil {
			b.leaveDriverOut(name, *problem)
			continue
		}
		for _, program := range programs {
			b.addDriverProgram(program)
		}
		config = append(config, drivers[name]...)
	}
	return config
}

func (b *builder) addDriverProgram(path string) {
	// The interpreter of a virtual environment is a link that leads out of it, so its folder has to be added too.
	dir, ok := b.vet(filepath.Dir(path))
	if ok && !b.readable(dir.Path) {
		b.addInstall(dir.Path)
	}
	b.addProgram(path, ByGitConfig.Rule())
}

// driverProblem is why a driver is left out, and what the user can do about it.
type driverProblem struct {
	why, fix string
}

func (b *builder) leaveDriverOut(name string, problem driverProblem) {
	affected := "commits"
	if strings.HasPrefix(name, "diff.") {
		affected = "diffs"
	}
	b.addGap(Gap{
		Fact: fmt.Sprintf("your git %s is left out, so %s that use it differ from the host's: %s",
			name, affected, problem.why),
		Fix: problem.fix,
	})
	b.plan.LostDrivers = append(b.plan.LostDrivers, name)
}

// checkDriver returns the programs that a driver names by their path, or why the driver is left out.
func (b *builder) checkDriver(name string, settings gitconfig.Config) ([]string, *driverProblem) {
	var programs []string
	for _, setting := range settings {
		if RunsProgram(setting.Key) {
			program, problem := b.checkDriverCommand(setting)
			if problem != nil {
				return nil, problem
			}
			if program != "" {
				programs = append(programs, program)
			}
			continue
		}

		isListed := text.Matches(b.Policy.Profiles.System.GitDriver, setting.Key)
		if !isListed && !plain.Is(strings.TrimPrefix(setting.Key, name+"."), setting.Value) {
			return nil, &driverProblem{
				why: setting.Key + " may hold a secret",
				fix: "if it holds none, set it in the repository's own config",
			}
		}
	}
	return programs, nil
}

// checkDriverCommand returns a command's program if that is named by its path, or why the command cannot be used. The
// program can be added to the box. Any other file that the command names has to be there already.
func (b *builder) checkDriverCommand(setting gitconfig.Setting) (program string, _ *driverProblem) {
	words, ok := literalWords(setting.Value, b.Host.Env["HOME"])
	if !ok || !arePlainWords(words) {
		return "", &driverProblem{
			why: "its command is more than plain words, and may hold a secret",
			fix: "put the command in a script on PATH, and name that in " + setting.Key,
		}
	}

	for i, word := range words {
		if !filepath.IsAbs(word) {
			continue
		}
		target, isMountable := b.vet(word)
		if i == 0 && isMountable && isExecutable(target.Info) {
			program = word
			continue
		}
		exists := target.Info != nil
		if exists && !b.readable(target.Path) && !hostfs.WithinAny(target.Path, b.writable) {
			return "", &driverProblem{why: "it names " + word + ", which is not in the box", fix: b.readFix(word)}
		}
	}
	return program, nil
}

// literalWords splits a simple command into its words. It reports false if the command is anything more, or if the
// shell would expand anything in it but the home.
func literalWords(command, home string) ([]string, bool) {
	// The parser would drop a comment, while the box would get it.
	if strings.Contains(command, "#") {
		return nil, false
	}

	var words []string
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(command)) {
		if err != nil {
			return nil, false
		}
		value, ok := literalText(word.Parts, command, home)
		if !ok {
			return nil, false
		}
		if relative, inHome := strings.CutPrefix(value, "~/"); inHome {
			value = filepath.Join(home, relative)
		}
		words = append(words, value)
	}
	return words, true
}

// literalText joins the parts of one of a command's words. It reports false if one is any expansion but $HOME.
func literalText(parts []syntax.WordPart, command, home string) (string, bool) {
	var joined strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			joined.WriteString(part.Value)
		case *syntax.SglQuoted:
			joined.WriteString(part.Value)
		case *syntax.DblQuoted:
			quoted, ok := literalText(part.Parts, command, home)
			if !ok {
				return "", false
			}
			joined.WriteString(quoted)
		default:
			spelled := command[part.Pos().Offset():part.End().Offset()]
			if spelled != "$HOME" && spelled != "${HOME}" {
				return "", false
			}
			joined.WriteString(home)
		}
	}
	return joined.String(), true
}

// arePlainWords reports a command that contains no secret, as far as that can be told. A flag serves as the name of
// the word after it.
func arePlainWords(words []string) bool {
	const nameless = "argument"

	name := nameless
	for _, word := range words {
		isFlag := strings.HasPrefix(word, "-")
		isPassword := slices.Contains(passwordFlags, name) && !isFlag
		// Git fills in a word such as %f itself.
		isPlaceholder := len(word) == 2 && word[0] == '%'
		if !isPlaceholder && (isPassword || !plain.Is(name, word)) {
			return false
		}

		name = nameless
		if isFlag && !strings.Contains(word, "=") {
			name = word
		}
	}
	return true
}
