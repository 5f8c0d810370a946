package doctor

import (
	"bytes"
	"context"
	_ "embed" // The variable probeFile is embedded.
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"al.essio.dev/pkg/shellescape"
	"github.com/pelletier/go-toml/v2"

	"boxenv/bwrap"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/plan"
)

// This file asks the host and a box the same questions, each of which is a shell command.

//go:embed probes.toml
var probeFile []byte

// probes are the commands in probes.toml, which describes them.
type probes struct {
	Versions   []string `toml:"versions"`
	Registries []string `toml:"registries"`
}

func loadProbes() (probes, error) {
	var p probes
	err := toml.NewDecoder(bytes.NewReader(probeFile)).DisallowUnknownFields().Decode(&p)
	return p, err
}

// programOf returns the first word of a command.
func programOf(command string) string {
	program, _, _ := strings.Cut(command, " ")
	return program
}

// reply is what the host or a box has said to a command. It may contain a secret, and a box's may contain anything.
type reply struct {
	// path is that of the command's program, or empty if that was not found.
	path string
	// ok is set if the command has succeeded.
	ok     bool
	output string
}

// replies maps each command to its reply.
type replies map[string]reply

// The parts of the script that asks the questions. The commands run outside the project, whose files could tell a
// tool on the host to run something.
const (
	scriptStart = "cd / && dir=$(mktemp -d /dev/shm/XXXXXX) || exit\ntrap : INT TERM\n"

	// scriptAsk starts one command in the background. Its arguments are the program, a number and the command.
	scriptAsk = `(command -v %[1]s >$dir/%[2]d.path && eval %[3]s >$dir/%[2]d.out && echo ok >$dir/%[2]d.status)` +
		` </dev/null 2>/dev/null & all="$all $!"` + "\n"

	// scriptWait waits for the commands, but for a minute at most: the signal then ends the wait.
	scriptWait = "(sleep 60; kill $$) >/dev/null 2>&1 &\nwait $all\n"

	// scriptPrint prints the fields of the reply with the given number, and a zero byte after each.
	scriptPrint = `for part in path status out; do printf '%%s\0' "$(head -c 65536 $dir/%d.$part 2>/dev/null)"; done` +
		"\n"
	fieldsPerReply = 3
)

// script returns a shell script that runs commands side by side, and prints what parseReplies reads.
// A command that is only a program's name is searched for, and not run.
func script(commands []string) string {
	var s strings.Builder
	s.WriteString(scriptStart)
	for i, command := range commands {
		program := programOf(command)
		if command == program {
			command = ":"
		}
		fmt.Fprintf(&s, scriptAsk, shellescape.Quote(program), i, shellescape.Quote(command))
	}

	s.WriteString(scriptWait)
	for i := range commands {
		fmt.Fprintf(&s, scriptPrint, i)
	}
	return s.String()
}

func parseReplies(commands []string, output []byte) (replies, error) {
	// The last zero byte is followed by one more field, which is empty.
	fields := strings.Split(string(output), "\x00")
	if len(fields) != fieldsPerReply*len(commands)+1 {
		return nil, errors.New("its answer was cut short")
	}

	all := replies{}
	for i, command := range commands {
		own := fields[fieldsPerReply*i:]
		all[command] = reply{path: own[0], ok: own[1] == "ok", output: own[2]}
	}
	return all, nil
}

// maxRepliesSize limits what is read of a box's replies.
const maxRepliesSize = 8 << 20

// askBox runs commands in the box that the project's runs get, except that it is read-only and its keys are empty.
func (d *doctor) askBox(ctx context.Context, run plan.Run, commands []string) (replies, error) {
	// The replies go to standard error, since that is what runInBox reads.
	run.Command = []string{"/bin/sh", "-c", "exec >&2 2>/dev/null\n" + script(commands)}
	run.Writable = false
	run.Temp = ""

	output, _, err := d.runInBox(ctx, run, maxRepliesSize)
	if err != nil {
		return nil, err
	}
	return parseReplies(commands, output)
}

// askHost runs commands with the user's variables, on the host's files less all that a box could write.
// Choosing each program with care would not do: a launcher, an interpreter's line or a variable may lead from a trusted
// program into such a folder.
func (d *doctor) askHost(commands []string) (replies, error) {
	program, err := d.FindProgram(d.HostSearch(), "bwrap")
	if err != nil {
		return nil, err
	}
	spec := bwrap.Spec{Mounts: hostView(d.Host.Tree, d.Untrusted()), Command: []string{"/bin/sh", "-s"}}
	cmd, err := bwrap.Command(program, spec)
	if err != nil {
		return nil, err
	}
	defer cmd.Close()

	// The variables may contain secrets, so they go by standard input and are on no command line.
	cmd.Stdin = strings.NewReader(exports(d.Host.Env) + script(commands))
	var stderr strings.Builder
	cmd.Stderr = &stderr
	// Without a session of its own, an interactive shell would take over the terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}

	output, err := cmd.Output()
	if err != nil {
		// Only a complaint of bubblewrap's own is sure to have no secret in it.
		firstLine, _, _ := strings.Cut(stderr.String(), "\n")
		if strings.HasPrefix(firstLine, "bwrap:") {
			return nil, errors.New(text.Clip(firstLine))
		}
		return nil, err
	}
	return parseReplies(commands, output)
}

// exports returns the lines of a script that set the variables in env, and TMPDIR to a folder that can be written.
func exports(env map[string]string) string {
	var lines strings.Builder
	for name, value := range env {
		// Without "command", a name that the shell does not accept would end the script.
		fmt.Fprintf(&lines, "command export %s 2>/dev/null\n", shellescape.Quote(name+"="+value))
	}
	lines.WriteString("export TMPDIR=/dev/shm\n")
	return lines.String()
}

// hostView returns the mounts that show the whole host read-only, with each untrusted path empty.
func hostView(tree hostfs.Tree, untrusted []string) []bwrap.Mount {
	var targets []hostfs.Resolved
	for _, path := range untrusted {
		if target, err := tree.Resolve(path); err == nil {
			targets = append(targets, target)
		}
	}
	// A folder comes before what lies in it, which then needs no mount of its own.
	slices.SortFunc(targets, func(a, b hostfs.Resolved) int { return strings.Compare(a.Path, b.Path) })

	mounts := []bwrap.Mount{
		{Kind: bwrap.ReadOnly, Path: "/", Source: "/"},
		{Kind: bwrap.Proc, Path: "/proc"},
		{Kind: bwrap.Dev, Path: "/dev"},
	}
	var hidden []string
	for _, target := range targets {
		if hostfs.WithinAny(target.Path, hidden) {
			continue
		}
		hidden = append(hidden, target.Path)

		kind := bwrap.Cover
		if target.Info.IsDir() {
			kind = bwrap.EmptyDir
		}
		mounts = append(mounts, bwrap.Mount{Kind: kind, Path: target.Path})
	}
	return mounts
}
