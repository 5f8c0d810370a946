package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/store"
	"boxenv/internal/base/ui"
	"boxenv/internal/guest"
	"boxenv/internal/guest/link"
	"boxenv/internal/home"
	"boxenv/internal/host"
	"boxenv/internal/network/ports"
	"boxenv/internal/network/redirect"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/project"
	"boxenv/internal/wall"
	"boxenv/internal/wall/bubblewrap"
)

// This file runs on the other machine, outside its box.

const hostArgument = "__host"

// IsHost reports that boxenv was started by another machine's.
func IsHost() bool { return len(os.Args) == 2 && os.Args[1] == hostArgument }

func answerWith(answer string) string { return "\n" + mark + answer + "\n" }

// Host serves one run for that, and returns the status to exit with.
func Host() int {
	if group, err := unix.Getpgid(os.Getppid()); err == nil {
		_ = unix.Setpgid(0, group) // A group's leader can start no session.
	}
	_, _ = unix.Setsid() // It may have the user's terminal, as under sudo.
	fmt.Print(answerWith(started))
	var h farSide
	line, err := link.ReadLine(os.Stdin, 4<<20)
	if err != nil {
		return 0 // The run was refused.
	}
	if err = link.Decode(line, &h.hello); err == nil {
		err = h.serve()
	}
	if err == nil {
		return 0
	}
	if fmt.Fprintln(os.Stderr, err); errors.Is(err, errLost) {
		fmt.Print(answerWith(lost))
	} else if hinted, ok := errors.AsType[ui.HintedError](err); ok {
		fmt.Fprintln(os.Stderr, hinted.Hint)
	}
	return 1
}

type farSide struct {
	hello
	plan.Inputs

	slot slot
}

func (h *farSide) serve() (err error) {
	runtime.LockOSThread()
	if err := guest.Mask(unix.SIG_UNBLOCK, unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP); err != nil {
		return err
	}
	dirs, err := project.UserDirs()
	if err != nil {
		return err
	}
	if h.Host, err = host.This(dirs.State, "/"); err != nil {
		return err
	}
	if h.slot, err = h.takeSlot(filepath.Join(dirs.State, "far")); err != nil {
		return err
	}
	prune(filepath.Join(dirs.State, "far"), h.Host.Self)
	h.Project = project.Project{Dirs: dirs, Root: h.hello.Away.Trees[0].Path}.WithHome(h.slot.dir(plan.HomeTree))
	for _, tree := range h.hello.Away.Trees {
		if err := os.MkdirAll(h.slot.dir(tree.Name), 0o700); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(h.slot.books(), 0o700); err != nil {
		return err
	}
	site := link.Site{Greeting: answerWith(ready), Trees: h.hello.Away.Trees, Books: plan.MachineJournal, Token: h.Token, Fetch: h.Fetch}
	if h.Unboxed {
		return h.become(site)
	}
	return h.runBoxed(site)
}

func (h *farSide) runBoxed(site link.Site) (err error) {
	h.Policy = policy.Default()
	temp := h.slot.dir("tmp")
	if err := store.RemoveAll(temp); err != nil {
		return err
	}
	if err := os.Mkdir(temp, 0o700); err != nil {
		return err
	}
	h.Policy.Limits = h.Limits
	p, err := h.BuildOnMachine(h.hello.Away, h.slot.dir, h.slot.books(), temp)
	if err != nil {
		return err
	}
	boxHome, err := home.Open(h.Project)
	if err != nil {
		return err
	}
	furnishErr := boxHome.Furnish(p, nil)
	closeErr := boxHome.Close()
	if err := errors.Join(furnishErr, closeErr); err != nil {
		return err
	}
	var box wall.Box
	program, err := h.FindProgram(h.HostSearch(), "bwrap")
	if err == nil {
		box, err = (&bubblewrap.Wall{Program: program, Project: h.Project}).Make(p, os.Stderr)
	}
	if err == nil {
		defer func() {
			closeErr := box.Close()
			if err == nil {
				err = closeErr
			}
		}()
		err = box.Ready()
	}
	if err != nil {
		fmt.Print(answerWith(noBox))
		return err
	}
	if err := box.Enclose(nil); err != nil {
		return err
	}
	job := guest.Job{Dir: "/"}
	if h.hello.Away.Filtered {
		if site.DNS, err = catchDirect(box); err == nil {
			job.Pipes = []int{site.DNS}
		} else {
			fmt.Fprintln(os.Stderr, "only programs that use the proxy variables reach the network from here:", err)
		}
	}
	for name := range p.Env {
		job.Env = append(job.Env, name+"="+cmp.Or(p.Env[name].Value, h.Host.Env[name]))
	}
	job.Args = site.Command(plan.Self)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGTERM, unix.SIGHUP)
	if err := box.Start(job, nil); err != nil {
		return err
	}
	go func() { box.Signal(<-signals) }()
	box.Wait()
	return nil
}

// catchDirect returns the descriptor on which the box's lookups arrive.
func catchDirect(box wall.Box) (int, error) {
	if err := redirect.Namespace(box.Socket).Install(); err != nil {
		return 0, err
	}
	conn, err := ports.Namespace(box.Socket).ListenUDP(netip.AddrPortFrom(ports.Loopbacks[0], redirect.DNSPort))
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	file, err := conn.(*net.UDPConn).File()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 5)
}

// become turns this process into the far end, on a machine that is the only wall. The slot stands in for a box's root.
func (h *farSide) become(site link.Site) error {
	root, self := string(h.slot), string(h.slot)+plan.Self
	site.Unboxed, site.Books, site.Trees = true, h.slot.books(), slices.Clone(site.Trees)
	for i, tree := range site.Trees {
		site.Trees[i].Path = h.slot.dir(tree.Name)
		site.Rename = append(site.Rename, tree.Path, site.Trees[i].Path)
	}
	bin := filepath.Dir(self)
	site.Rename = append(site.Rename, filepath.Dir(plan.Self), bin)
	if err := store.RemoveAll(bin); err != nil {
		return err
	}
	if err := os.MkdirAll(bin, 0o700); err != nil {
		return err
	}
	if err := os.Link(h.Host.Self, self); err != nil {
		return err
	}
	for _, tool := range h.hello.Away.Tools {
		if err := os.Symlink(self, root+tool); err != nil {
			return err
		}
	}
	path := strings.NewReplacer(site.Rename...).Replace(strings.Join(slices.Concat(h.hello.Away.Path, []string{""}), ":"))
	if err := os.Setenv("HOME", h.Project.Home()); err != nil {
		return err
	}
	if err := os.Setenv("PATH", path+bin+":"+h.Host.Env["PATH"]); err != nil {
		return err
	}
	return host.Become(self, site.Command(self))
}
