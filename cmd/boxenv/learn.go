package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"boxenv/internal/learn"
	"boxenv/internal/policy"
	"boxenv/internal/runlog"
)

const maxRounds = 20

func learnCommand() *cobra.Command {
	var options runOptions
	cmd := options.attach(&cobra.Command{
		Use:   "learn [flags] -- COMMAND [ARGUMENT...]",
		Short: "Find the paths and hosts that a command needs, and grant them",
		Long: `Run a command in the box under strace. If it fails, show the least that would
have let it go on, add that to your own settings for this project once you
agree, and run it again, until it works. It never proposes a credential
store, a socket or your whole home.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return learnFrom(cmd.Context(), options, args) },
	})
	cmd.Flags().Lookup("yes").Usage = "grant what is proposed without asking; only for a command that you trust"
	return cmd
}

func learnFrom(ctx context.Context, options runOptions, command []string) error {
	var learner learn.Learner
	for range maxRounds {
		b, err := newBox(options, command)
		if err != nil {
			return err
		}
		failure, result := b.trace(ctx, options)
		status, ran := errors.AsType[exitError](result)
		if !ran || status > 128 && status != 128+exitError(syscall.SIGABRT) {
			return result
		}
		if status == 0 {
			say("the command works")
			return nil
		}
		// What the command itself has left must not make the next round ask.
		if b.wrote {
			options.OnDirty = string(policy.Write)
		}
		learner.Setting = b.Setting
		proposal := learner.Propose(failure)
		for _, path := range proposal.Withheld {
			say("it asked for " + path + ", which learn never grants; see `boxenv explain` for that path")
		}
		if err := b.grant(proposal, options.yes); err != nil {
			return err
		}
		if len(proposal.Add) == 0 {
			say(fmt.Sprintf("the command fails with status %d, and there is no path or host left to propose", status))
			hint("it may need a variable (env.pass), a key or a share; `boxenv explain` shows what it has")
			return status
		}
	}
	return fmt.Errorf("the command still fails after %d rounds", maxRounds)
}

// trace runs the command once under strace.
func (b *box) trace(ctx context.Context, options runOptions) (learn.Failure, error) {
	strace, err := b.program("strace")
	if err != nil {
		return learn.Failure{}, err
	}
	name := ".boxenv-trace-" + rand.Text()
	b.tracer = append([]string{strace}, learn.Strace(filepath.Join(b.Project.Dirs.Home, name))...)
	errorOutput, writer, err := os.Pipe()
	if err != nil {
		return learn.Failure{}, err
	}
	defer errorOutput.Close()
	var kept tail
	copied := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.MultiWriter(&kept, os.Stderr), errorOutput)
		close(copied)
	}()
	b.stderr = writer
	result := b.run(ctx, options)
	writer.Close()
	<-copied
	failure := learn.Failure{Plan: b.plan, Output: string(kept)}
	if b.log != nil {
		for _, e := range b.log.log.Notable(runlog.Refused) {
			// A private address is the user's to name.
			if rules, err := b.Policy.Profiles.Network.Rules("", e.Fix); err == nil && rules[0].Domain() != "" && !slices.Contains(failure.Hosts, e.Fix) {
				failure.Hosts = append(failure.Hosts, e.Fix)
			}
		}
	}
	if home, err := os.OpenRoot(b.Project.Home()); err == nil {
		defer home.Close()
		if file, err := home.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			failure.Misses = learn.Read(file, b.Host.Dir)
			_, _ = file.Close(), home.Remove(name)
		}
	}
	return failure, result
}

// tail keeps at least the last 64 KiB that are written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	if *t = append(*t, data...); len(*t) > 128<<10 {
		*t = slices.Clone((*t)[len(*t)-64<<10:])
	}
	return len(data), nil
}

func (h here) grant(proposal learn.Proposal, yes bool) error {
	if len(proposal.Add)+len(proposal.Remove) == 0 {
		return nil
	}
	spell := func(grant learn.Grant) string {
		if grant.Setting == learn.HostSetting {
			return grant.Value
		}
		return h.PathRule(grant.Value)
	}
	say("a change to " + policy.LocalFile(h.Project) + ":")
	for _, grant := range proposal.Remove {
		detail("- " + policy.Line(grant.Setting, spell(grant)))
	}
	for _, grant := range proposal.Add {
		detail("+ " + policy.Line(grant.Setting, spell(grant)))
	}
	if err := confirm("make it, and run the command again?", yes || len(proposal.Add) == 0); err != nil {
		return err
	}
	return policy.EditLocal(h.Project, func(config policy.Text) policy.Text {
		for _, grant := range proposal.Remove {
			config = config.Remove(grant.Setting, spell(grant))
		}
		for _, grant := range proposal.Add {
			config = config.Add(grant.Setting, spell(grant))
		}
		return config
	})
}
