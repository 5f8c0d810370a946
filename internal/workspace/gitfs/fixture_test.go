package gitfs

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/testkit"
	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitinspect"
	"boxenv/internal/workspace/gitfs/gitrules"
)

// hostRepo is a repository as the host has it. Names start at its git folder.
type hostRepo struct {
	t                 *testing.T
	root, home, state string
	program           git.Program
}

// newHostRepo returns a repository with one commit, for a user who has no settings.
func newHostRepo(t *testing.T) *hostRepo {
	t.Helper()
	top := testkit.TempDir(t)
	h := &hostRepo{t: t, root: top + "/app", home: top + "/home", state: top + "/state"}
	h.program = git.Program{Path: testkit.GitPath(t)}
	testkit.UseHome(t, h.home)
	for _, dir := range []string{h.root, h.state} {
		testkit.Must(t, os.Mkdir(dir, 0o700))
	}
	h.git("init", "--initial-branch=main")
	testkit.Must(t, os.WriteFile(h.root+"/README", []byte("hello\n"), 0o644))
	h.git("add", "README")
	h.git("commit", "-m", "Begin")
	return h
}

func (h *hostRepo) git(args ...string) string {
	h.t.Helper()
	options := []string{"-c", "user.name=Ann", "-c", "user.email=ann@example.com", "-c", "maintenance.auto=false"}
	command := exec.Command(h.program.Path, append(options, args...)...)
	command.Dir = h.root
	output, err := command.CombinedOutput()
	if err != nil {
		h.t.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (h *hostRepo) path(name string) string { return filepath.Join(h.root, ".git", name) }

func (h *hostRepo) write(name, content string) {
	h.t.Helper()
	testkit.Must(h.t, os.WriteFile(h.path(name), []byte(content), 0o755))
}

// noFile is what read returns if there is none.
const noFile = "(absent)"

func (h *hostRepo) read(name string) string {
	h.t.Helper()
	data, err := os.ReadFile(h.path(name))
	if errors.Is(err, os.ErrNotExist) {
		return noFile
	}
	testkit.Must(h.t, err)
	return string(data)
}

func (h *hostRepo) want(name, want string) {
	h.t.Helper()
	if got := h.read(name); got != want {
		h.t.Errorf("the host's %s contains %q, want %q", name, got, want)
	}
}

func (h *hostRepo) aside() Aside { return Aside(h.state + "/aside") }
func (h *hostRepo) marks() Marks { return Marks(h.state + "/marks") }

// wantLeftovers checks what stayed aside for the user to review.
func (h *hostRepo) wantLeftovers(want ...string) {
	h.t.Helper()
	var got []string
	for _, left := range h.aside().Leftovers() {
		got = append(got, strings.TrimPrefix(left.Path, h.path("")+"/"))
	}
	if !slices.Equal(got, want) {
		h.t.Errorf("%q stayed aside, want %q", got, want)
	}
}

// boxView is the git folder as a box sees it. It makes the calls that the kernel would, so it needs no mount.
type boxView struct {
	t      *testing.T
	filter *Filter
	raw    fuse.RawFileSystem
}

// launch starts a filter for the repository as it is now.
func (h *hostRepo) launch() *boxView {
	h.t.Helper()
	layout, err := gitdir.Open(h.root)
	testkit.Must(h.t, err)
	facts := gitinspect.Inspect(h.t.Context(), h.program.Repo(layout), gitinspect.Offline, gitinspect.Doubts{})
	testkit.Must(h.t, facts.Err)
	rules := gitrules.New(hostfs.Tree{}, facts, facts.Controls(h.home))
	rules.Known = gitconfig.KnownIn(h.state)
	rules.Trusts = func(context.Context, string, []byte) bool { return false }
	filter := New(rules, h.program, h.aside(), h.marks())
	h.t.Cleanup(filter.Close)
	return &boxView{t: h.t, filter: filter, raw: fs.NewNodeFS(&node{filter: filter, top: layout.Dir}, &fs.Options{})}
}

func asError(status fuse.Status) error {
	if status.Ok() {
		return nil
	}
	return syscall.Errno(status)
}

// lookup returns the header that addresses a name.
func (b *boxView) lookup(name string) (fuse.InHeader, error) {
	if name == "." {
		return fuse.InHeader{NodeId: fuse.FUSE_ROOT_ID}, nil
	}
	parent := b.parent(name)
	var out fuse.EntryOut
	status := b.raw.Lookup(nil, &parent, filepath.Base(name), &out)
	return fuse.InHeader{NodeId: out.NodeId}, asError(status)
}

func (b *boxView) existing(name string) fuse.InHeader {
	b.t.Helper()
	header, err := b.lookup(name)
	testkit.Must(b.t, err)
	return header
}

func (b *boxView) parent(name string) fuse.InHeader { return b.existing(filepath.Dir(name)) }

// boxFile is a file that the box has open.
type boxFile struct {
	raw    fuse.RawFileSystem
	header fuse.InHeader
	handle uint64
}

func (b *boxView) open(name string, flags uint32) (boxFile, error) {
	header, err := b.lookup(name)
	if errors.Is(err, syscall.ENOENT) && flags&syscall.O_CREAT != 0 {
		var out fuse.CreateOut
		in := fuse.CreateIn{InHeader: b.parent(name), Flags: flags, Mode: 0o755}
		status := b.raw.Create(nil, &in, filepath.Base(name), &out)
		return boxFile{b.raw, fuse.InHeader{NodeId: out.NodeId}, out.Fh}, asError(status)
	}
	if err != nil {
		return boxFile{}, err
	}
	var out fuse.OpenOut
	status := b.raw.Open(nil, &fuse.OpenIn{InHeader: header, Flags: flags &^ syscall.O_CREAT}, &out)
	return boxFile{b.raw, header, out.Fh}, asError(status)
}

func (f boxFile) write(content string) error {
	_, status := f.raw.Write(nil, &fuse.WriteIn{InHeader: f.header, Fh: f.handle}, []byte(content))
	return asError(status)
}

func (f boxFile) close() error {
	status := f.raw.Flush(nil, &fuse.FlushIn{InHeader: f.header, Fh: f.handle})
	f.raw.Release(nil, &fuse.ReleaseIn{InHeader: f.header, Fh: f.handle})
	return asError(status)
}

// write writes a file in place, as a shell does.
func (b *boxView) write(name, content string) error {
	file, err := b.open(name, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_TRUNC)
	if err != nil {
		return err
	}
	writeErr := file.write(content)
	closeErr := file.close()
	return errors.Join(writeErr, closeErr)
}

// replace writes a file by way of its lock, as git does.
func (b *boxView) replace(name, content string) error {
	if err := b.write(name+".lock", content); err != nil {
		return err
	}
	return b.rename(name+".lock", name)
}

func (b *boxView) read(name string) string {
	b.t.Helper()
	file, err := b.open(name, syscall.O_RDONLY)
	testkit.Must(b.t, err)
	buffer := make([]byte, 64<<10)
	result, status := b.raw.Read(nil, &fuse.ReadIn{InHeader: file.header, Fh: file.handle}, buffer)
	testkit.Must(b.t, asError(status))
	data, status := result.Bytes(buffer)
	testkit.Must(b.t, asError(status))
	testkit.Must(b.t, file.close())
	return string(data)
}

func (b *boxView) want(name, want string) {
	b.t.Helper()
	if got := b.read(name); got != want {
		b.t.Errorf("the box's %s contains %q, want %q", name, got, want)
	}
}

func (b *boxView) rename(from, to string) error {
	b.existing(from)
	in := fuse.RenameIn{InHeader: b.parent(from), Newdir: b.parent(to).NodeId}
	return asError(b.raw.Rename(nil, &in, filepath.Base(from), filepath.Base(to)))
}

func (b *boxView) remove(name string) error {
	parent := b.parent(name)
	return asError(b.raw.Unlink(nil, &parent, filepath.Base(name)))
}

func (b *boxView) mkdir(name string) error {
	in := fuse.MkdirIn{InHeader: b.parent(name), Mode: 0o755}
	return asError(b.raw.Mkdir(nil, &in, filepath.Base(name), &fuse.EntryOut{}))
}

func (b *boxView) rmdir(name string) error {
	parent := b.parent(name)
	return asError(b.raw.Rmdir(nil, &parent, filepath.Base(name)))
}

func (b *boxView) symlink(target, name string) error {
	parent := b.parent(name)
	return asError(b.raw.Symlink(nil, &parent, target, filepath.Base(name), &fuse.EntryOut{}))
}

func (b *boxView) link(from, to string) error {
	in := fuse.LinkIn{InHeader: b.parent(to), Oldnodeid: b.existing(from).NodeId}
	return asError(b.raw.Link(nil, &in, filepath.Base(to), &fuse.EntryOut{}))
}

func (b *boxView) chmod(name string, mode uint32) error {
	var in fuse.SetAttrIn
	in.InHeader = b.existing(name)
	in.Valid = fuse.FATTR_MODE
	in.Mode = mode
	return asError(b.raw.SetAttr(nil, &in, &fuse.AttrOut{}))
}
