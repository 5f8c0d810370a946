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

// driverCommands are the settings of a filter, a diff driver or a merge driver that name a program.
var driverCommands = []string{"filter.*.clean", "filter.*.smudge", "filter.*.process", "diff.*.textconv", "diff.*.command", "merge.*.driver"}

// DriverOf returns the filter or driver that a git setting belongs to, such as filter.nbstripout, or "".
func DriverOf(key string) string {
	if !text.Matches([]string{"filter.*.*", "diff.*.*", "merge.*.*"}, key) {
		return ""
	}
	return key[:strings.LastIndexByte(key, '.')]
}

// RunsProgram reports a setting of a filter or driver whose value is a command.
func RunsProgram(key string) bool { return text.Matches(driverCommands, key) }

// drivers groups the user's own filters and drivers by name, apart from those that the profile passes.
func (b *builder) drivers() map[string]gitconfig.Config {
	all := map[string]gitconfig.Config{}
	for _, setting := range b.Git.Config {
		if name := DriverOf(setting.Key); name != "" && !setting.Local && !text.Matches(b.Policy.Profiles.System.Git, setting.Key) {
			all[name] = append(all[name], setting)
		}
	}
	return all
}

// addDrivers returns the settings of the filters and drivers that can work in the box, and shows their programs.
// Each comes whole or not at all.
func (t toolchains) addDrivers() (config gitconfig.Config) {
	all := t.drivers()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		programs, gap := t.driverPrograms(name, all[name])
		if gap != (Gap{}) {
			t.gap(gap)
			t.plan.LostDrivers = append(t.plan.LostDrivers, name)
			continue
		}
		for _, program := range programs {
			if dir, ok := t.vet(filepath.Dir(program)); ok && !t.readable(dir.Path) {
				t.addInstall(dir.Path) // The interpreter of a virtual environment is a link that leads out of it.
			}
			t.addProgram(program, gitConfigRule)
		}
		config = append(config, all[name]...)
	}
	return config
}

// driverPrograms returns the programs that a driver names by path, or why it is left out.
func (t toolchains) driverPrograms(name string, settings gitconfig.Config) (programs []string, _ Gap) {
	effect := "diffs"
	if !strings.HasPrefix(name, "diff.") {
		effect = "commits"
	}
	leftOut := func(why, fix string) Gap {
		return Gap{Fact: fmt.Sprintf("your git %s is left out, so %s that use it differ from the host's: %s", name, effect, why), Fix: fix}
	}
	for _, setting := range settings {
		if !RunsProgram(setting.Key) {
			if !text.Matches(t.Policy.Profiles.System.GitDriver, setting.Key) && !plain.Is(setting.Key[len(name)+1:], setting.Value) {
				return nil, leftOut(setting.Key+" may hold a secret", "if it holds none, set it in the repository's own config")
			}
			continue
		}
		words, ok := literalWords(setting.Value, t.Host.Env["HOME"])
		if !ok || !plainWords(words) {
			return nil, leftOut("its command is more than plain words, and may hold a secret", "put the command in a script on PATH, and name that in "+setting.Key)
		}
		for i, word := range words {
			if !filepath.IsAbs(word) {
				continue
			}
			target, ok := t.vet(word)
			switch {
			case ok && !target.Info.IsDir() && target.Info.Mode()&0o111 != 0 && i == 0:
				programs = append(programs, word)
			case target.Info != nil && !t.readable(target.Path) && !hostfs.WithinAny(target.Path, t.writable):
				return nil, leftOut("it names "+word+", which is not in the box", t.readFix(word))
			}
		}
	}
	return programs, Gap{}
}

// literalWords splits a simple command, in which the shell would expand nothing but the home.
func literalWords(command, home string) (words []string, ok bool) {
	ok = !strings.Contains(command, "#") // The parser drops a comment, which the box would get.
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(command)) {
		if err != nil {
			return nil, false
		}
		var joined strings.Builder
		syntax.Walk(word, func(node syntax.Node) bool {
			switch node := node.(type) {
			case nil, *syntax.Word, *syntax.DblQuoted:
				return true
			case *syntax.Lit:
				joined.WriteString(node.Value)
			case *syntax.SglQuoted:
				joined.WriteString(node.Value)
			default:
				ok = ok && slices.Contains([]string{"$HOME", "${HOME}"}, command[node.Pos().Offset():node.End().Offset()])
				joined.WriteString(home)
			}
			return false
		})
		if rest, inHome := strings.CutPrefix(joined.String(), "~/"); inHome {
			words = append(words, filepath.Join(home, rest))
		} else {
			words = append(words, joined.String())
		}
	}
	return words, ok
}

// plainWords reports a command that holds no secret, as far as that can be told. A flag stands for the name of what follows it.
func plainWords(words []string) bool {
	name := "argument"
	for _, word := range words {
		isPlaceholder := len(word) == 2 && word[0] == '%'
		// A letter says nothing of what follows it, and openssl and others take a password after these.
		if !isPlaceholder && (!plain.Is(name, word) || slices.Contains([]string{"-k", "-K", "-p", "-P"}, name) && !strings.HasPrefix(word, "-")) {
			return false
		}
		if name = "argument"; strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			name = word
		}
	}
	return true
}
