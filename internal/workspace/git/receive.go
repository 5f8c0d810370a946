package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/workspace/git/gitfacts"
)

// The limits of one push.
const (
	maxUpdates = 100
	maxPack    = 2 << 30
)

// Update is a ref that a box wants set. Old is what the remote has said, not the box. A hash of zeros is none.
type Update struct{ Ref, Old, New string }

// Push is what a box has sent. Its objects are kept apart from the mirror's, and go when it is over.
type Push struct {
	Updates []Update

	Repo   Repo
	Known  []string
	box    io.Writer
	atomic bool
}

// Receive serves a push, which goes on to the remote only if allow returns nil. It returns the updates that the remote took.
func (m *Mirror) Receive(ctx context.Context, box io.ReadWriter, allow func(*Push) error) (done []Update, err error) {
	refs := slices.DeleteFunc(slices.Clone(m.Refs), func(ref Ref) bool { return !isPushable(ref.Name) })
	lines, err := m.open(box, refs, "report-status delete-refs side-band-64k quiet atomic ofs-delta")
	if err != nil || len(lines) == 0 {
		return nil, err
	}
	p := &Push{box: box}
	if err := p.read(lines, refs, m.zero()); err != nil {
		return nil, err
	}
	objects, err := m.incoming()
	defer os.RemoveAll(objects)
	if p.Repo = m.repo.WithEnv("GIT_OBJECT_DIRECTORY=" + objects); err == nil {
		err = p.checkNames()
	}
	if slices.ContainsFunc(p.Updates, func(u Update) bool { return u.New != m.zero() }) {
		if err == nil {
			err = m.obtain(ctx, p.Known)
		}
		if err == nil { // --strict checks each object, and that nothing it refers to is missing.
			err = p.Repo.Stream(ctx, box, io.Discard, "index-pack", "--stdin", "--strict", "--fix-thin", fmt.Sprint("--max-input-size=", maxPack))
		}
		_, _ = io.CopyN(io.Discard, box, maxPack) // Until it has sent all, its git reads no answer.
	}
	if err == nil {
		err = allow(p)
	}
	var outcomes map[string]string
	if err == nil {
		outcomes, err = p.send(ctx, m.route.Target())
	}
	return p.report(outcomes, err), err
}

// isPushable lets through nothing that means something in a refspec. Git refuses the other names that no ref may have.
func isPushable(ref string) bool {
	return (strings.HasPrefix(ref, "refs/heads/") || strings.HasPrefix(ref, "refs/tags/")) && !strings.ContainsAny(ref, " :*^~?[\\")
}

func (p *Push) read(lines []string, refs []Ref, zero string) error {
	olds := map[string]string{}
	for _, ref := range refs {
		olds[ref.Name], p.Known = ref.Hash, append(p.Known, ref.Hash)
	}
	for _, line := range lines {
		command, capabilities, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\x00")
		p.atomic = p.atomic || slices.Contains(strings.Fields(capabilities), "atomic")
		switch words := strings.Split(command, " "); {
		case words[0] == "shallow":
		case len(words) != 3 || !gitfacts.IsHash(words[1]) || len(words[1]) != len(zero):
			return errProtocol
		default:
			p.Updates = append(p.Updates, Update{words[2], cmp.Or(olds[words[2]], zero), words[1]})
		}
	}
	if len(p.Updates) == 0 {
		return errProtocol
	}
	return nil
}

func (p *Push) checkNames() error {
	if len(p.Updates) > maxUpdates {
		return fmt.Errorf("a box may push only %d refs at once", maxUpdates)
	}
	for _, u := range p.Updates {
		if !isPushable(u.Ref) || len(u.Ref) > 255 || text.Printable(u.Ref) != u.Ref {
			return errors.New("a box may push only branches and tags, with plain names")
		}
	}
	return nil
}

// incoming makes a folder for one push's objects, and clears away those of runs that were killed.
func (m *Mirror) incoming() (string, error) {
	for _, old := range (hostfs.Tree{}).Glob(m.repo.Dir, "incoming-*") {
		if hostfs.StampOf(old).Before(time.Now().Add(-24 * time.Hour)) {
			_ = os.RemoveAll(old)
		}
	}
	dir, err := os.MkdirTemp(m.repo.Dir, "incoming-")
	if err != nil {
		return "", err
	}
	return dir, store.Write(filepath.Join(dir, "info", "alternates"), []byte("../objects\n"), 0o600)
}

// send forces nothing, so git refuses by itself what allow should have. It returns each ref's problem, or "" if it has none.
func (p *Push) send(ctx context.Context, url string) (map[string]string, error) {
	args := []string{"push", "--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"}
	if p.atomic {
		args = append(args, "--atomic")
	}
	args = append(args, "--", url)
	for _, u := range p.Updates {
		if strings.Trim(u.New, "0") == "" {
			return nil, errors.New("a box may not delete " + u.Ref)
		}
		args = append(args, u.New+":"+u.Ref)
	}
	var stdout, stderr bytes.Buffer
	repo := p.Repo
	repo.Stderr = &stderr
	err := repo.Stream(ctx, nil, &stdout, args...)
	for line := range strings.Lines(stderr.String()) {
		if said, ok := strings.CutPrefix(line, "remote: "); ok {
			p.Say(strings.TrimSpace(said))
		}
	}
	outcomes := map[string]string{}
	for line := range strings.Lines(stdout.String()) {
		if cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t"); len(cells) == 3 {
			_, ref, _ := strings.Cut(cells[1], ":")
			outcomes[ref] = map[bool]string{true: cells[2]}[cells[0] == "!"]
		}
	}
	return outcomes, err
}

func (p *Push) report(outcomes map[string]string, failure error) (done []Update) {
	var status bytes.Buffer
	lines := pktline.NewEncoder(&status)
	_ = lines.EncodeString("unpack ok\n")
	for _, u := range p.Updates {
		if problem, known := outcomes[u.Ref]; known && problem == "" {
			done, _ = append(done, u), lines.EncodeString("ok "+u.Ref+"\n")
		} else {
			_ = lines.EncodeString("ng " + u.Ref + " " + cmp.Or(problem, "refused by boxenv") + "\n")
		}
	}
	if _ = lines.Flush(); failure != nil && len(outcomes) == 0 {
		for line := range strings.Lines(failure.Error()) {
			p.Say("boxenv: " + strings.TrimSpace(line))
		}
	}
	for part := range slices.Chunk(status.Bytes(), 60000) {
		p.write(1, string(part)) // If its git is gone, the push has happened all the same.
	}
	_, _ = p.box.Write(pktline.FlushPkt)
	return done
}

// Say has the box's git show a line.
func (p *Push) Say(line string) { p.write(2, text.Clip(line)+"\n") }

// Waits reports whether the box's git is still there.
func (p *Push) Waits() bool { return p.write(1, "") }

// write sends a packet in one piece, since Waits may be called meanwhile.
func (p *Push) write(band byte, data string) bool {
	_, err := fmt.Fprintf(p.box, "%04x%c%s", len(data)+5, band, data)
	return err == nil
}

// Outgoing visits every commit, tag and file that the remote lacks.
func (p *Push) Outgoing(ctx context.Context, remote string, tips, olds []string, visit Visitor) error {
	for _, u := range p.Updates {
		if err := visit("the name of a ref", strings.NewReader(u.Ref)); err != nil {
			return err
		}
	}
	return p.Repo.Outgoing(ctx, remote, tips, slices.Concat(olds, p.Known), visit)
}

// Staged visits nothing, since a push has no index.
func (*Push) Staged(context.Context, Visitor) error { return nil }

// Contains reports whether old is tip or one of its ancestors.
func (p *Push) Contains(ctx context.Context, tip, old string) bool {
	return p.Repo.Contains(ctx, tip, old)
}

// Commits returns those that an update would add to its branch, or for a new ref, to the remote.
func (p *Push) Commits(ctx context.Context, u Update) ([]gitfacts.Commit, error) {
	if strings.Trim(u.Old, "0") != "" {
		return p.Repo.Missing(ctx, []string{u.New}, []string{u.Old})
	}
	return p.Repo.Missing(ctx, []string{u.New}, p.Known)
}
