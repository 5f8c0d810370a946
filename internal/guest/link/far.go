package link

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/store"
	"boxenv/internal/guest"
	"boxenv/internal/guest/treesync"
)

// Site is where the far end finds itself.
type Site struct {
	Greeting string // a line to print first

	// The rest is for another machine.
	Trees   treesync.Trees
	Books   string // a folder for its records
	Token   string // of this run's work
	Fetch   bool   // it only brings that back
	DNS     int    // a descriptor on which lookups arrive, if direct connections do too
	Unboxed bool
	Rename  []string // pairs: a path of the near side's, and what that is here
}

// Command returns the one that starts the far end.
func (s Site) Command(self string) []string { return []string{self, farArgument, Encode(s)} }

// WorkMark returns the file that holds the token of work which has not gone back, given a site's Books.
func WorkMark(books string) string { return filepath.Join(books, "work") }

func (s Site) serve() error {
	// The stream moves out of the way, so that nothing can print into it.
	var stream [2]*os.File
	for i := range stream {
		fd, err := unix.FcntlInt(uintptr(i), unix.F_DUPFD_CLOEXEC, 64)
		if err != nil {
			return err
		}
		stream[i] = os.NewFile(uintptr(fd), "near")
	}
	for fd := 3; fd < 64; fd++ {
		unix.CloseOnExec(fd)
	}
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	if _, err := stream[1].WriteString(s.Greeting); err != nil {
		return err
	}
	session, err := join(pipes{io.NopCloser(stream[0]), stream[1]}, false)
	if err != nil {
		return err
	}
	f := &farEnd{Site: s, rename: strings.NewReplacer(s.Rename...), opened: map[string]chan net.Conn{}}
	for _, purpose := range []string{forFiles, forEvents, forInput, forOutput, forErrors} {
		f.opened[purpose] = make(chan net.Conn, 1)
	}
	f.tunnels = &tunnels{session: session, dials: s.Trees != nil, shared: s.Unboxed}
	go f.tunnels.serve(f.opened)
	done := make(chan error, 1)
	go func() { done <- f.work() }()
	select {
	case err = <-done:
	case <-session.CloseChan():
	case <-guest.Catch(make(chan os.Signal, 1)):
	}
	f.hangUp()
	if session.IsClosed() || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil // The near end says so.
	}
	return err
}

type farEnd struct {
	Site
	command

	rename  *strings.Replacer
	opened  map[string]chan net.Conn
	tunnels *tunnels
}

func (f *farEnd) work() (err error) {
	if f.Trees == nil {
		err = f.run()
		<-f.tunnels.session.CloseChan() // Its last words may still be on their way.
		return err
	}
	wire := treesync.NewWire(<-f.opened[forFiles])
	trees := &treesync.Copy{Trees: f.Trees, Manifest: filepath.Join(f.Books, "manifest")}
	if f.Unboxed {
		trees.Rename = f.rename
	}
	steps := []func() error{
		func() error { return trees.Receive(wire) },
		func() error { return store.Write(WorkMark(f.Books), []byte(f.Token), 0o600) },
		wire.Over,
		f.run,
		func() error { return trees.Return(wire) },
		wire.Await,
		func() error { return store.Remove(WorkMark(f.Books)) },
		wire.Over,
	}
	for _, step := range steps[map[bool]int{true: 4}[f.Fetch]:] {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// run returns once the command, and all that it has started, have ended.
func (f *farEnd) run() error {
	talk := newEvents(<-f.opened[forEvents], 64<<20)
	first, err := talk.next()
	if err != nil {
		return err
	}
	if first.Job == nil {
		return io.ErrUnexpectedEOF
	}
	j := first.Job
	if errors.Is(unix.Fstatat(unix.AT_FDCWD, "/", &unix.Stat_t{}, unix.AT_NO_AUTOMOUNT), unix.EINVAL) { // Every Linux has this flag.
		talk.send(event{IsOld: true})
	}
	proxy, err := f.tunnels.furnish(f.Site, first.Ports)
	if err != nil {
		return err
	}
	f.tunnels.announce(talk)
	rename := strings.NewReplacer(append(proxy, f.Rename...)...)
	own := map[string]string{}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		own[name] = entry
	}
	for i, entry := range j.Env {
		name, value, _ := strings.Cut(entry, "=")
		if delete(own, name); f.Unboxed {
			j.Env[i] = name + "=" + rename.Replace(value)
		}
	}
	for _, entry := range own {
		if f.Trees != nil {
			j.Env = append(j.Env, entry)
		}
	}
	j.Dir = f.rename.Replace(j.Dir)
	_ = os.MkdirAll(j.Dir, 0o755) // Git may ignore it.
	for path, data := range j.Memory {
		if err := keepInMemory(f.rename.Replace(path), data); err != nil {
			return err
		}
	}
	return f.attend(j, talk, [3]net.Conn{<-f.opened[forInput], <-f.opened[forOutput], <-f.opened[forErrors]}, f.tunnels)
}

// keepInMemory makes path a link to a file that lasts as long as this process.
func keepInMemory(path string, data []byte) error {
	fd, err := unix.MemfdCreate("key", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	if _, err := unix.Write(fd, data); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := store.Remove(path); err != nil {
		return err
	}
	return os.Symlink(fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd), path)
}
