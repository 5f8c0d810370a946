package gitmirror

import (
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

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/text"
	"boxenv/internal/workspace/git/gitfacts"
)

// These are the limits of one push.
const (
	maxUpdates = 100
	maxRefName = 255
	maxPack    = 2 << 30
)

// abandonedAfter is the age at which the objects of a push are taken to be left from a run that was killed.
const abandonedAfter = 24 * time.Hour

// pushCapabilities are what a box may use in a push. Deletions are offered so that boxenv gets to say why it refuses.
var pushCapabilities = []string{"report-status", "delete-refs", "side-band-64k", "quiet", "atomic", "ofs-delta"}

// Receive serves a box's push, which goes on to the remote only if allow returns nil.
// It returns the updates that the remote has taken, also with an error.
func (m *Mirror) Receive(ctx context.Context, box io.ReadWriter, allow func(*Push) error) ([]Update, error) {
	refs := slices.DeleteFunc(slices.Clone(m.Refs), func(ref Ref) bool { return !isPushable(ref.Name) })
	lines, err := m.advertise(box, refs, pushCapabilities)
	if err != nil {
		return nil, err
	}
	if len(lines) == 0 {
		return nil, nil
	}

	push, err := m.parsePush(lines, refs)
	if err != nil {
		return nil, err
	}
	push.box = box

	// From here on, the box's git waits to be told the outcome of each update.
	outcomes, err := m.relay(ctx, push, box, allow)
	return push.report(outcomes, err), err
}

// relay takes a push's objects from the box, and sends them on if allow agrees.
func (m *Mirror) relay(ctx context.Context, push *Push, box io.Reader, allow func(*Push) error) (outcomes, error) {
	objects, err := m.makeIncoming()
	if err != nil {
		push.skipPack(box)
		return nil, err
	}
	defer os.RemoveAll(objects)
	push.repo = m.repo.WithEnv("GIT_OBJECT_DIRECTORY=" + objects)

	err = m.receivePack(ctx, push, box)
	push.skipPack(box)
	if err != nil {
		return nil, err
	}

	if err := allow(push); err != nil {
		return nil, err
	}
	return push.send(ctx, m.route.Target())
}

// isPushable reports a branch or a tag with nothing in its name that has a meaning in a refspec.
// Git refuses the other names that no ref may have.
func isPushable(ref string) bool {
	isBranchOrTag := strings.HasPrefix(ref, "refs/heads/") || strings.HasPrefix(ref, "refs/tags/")
	return isBranchOrTag && !strings.ContainsAny(ref, ` :*^~?[\`)
}

// parsePush reads the request of a box that was shown refs. Each of its lines is "OLD NEW REF". The first also has the
// capabilities that the box uses, after a zero byte.
func (m *Mirror) parsePush(lines []string, refs []Ref) (*Push, error) {
	const (
		oldWord = iota
		newWord
		refWord
		wordCount
	)

	push := &Push{}
	onRemote := map[string]string{}
	for _, ref := range refs {
		onRemote[ref.Name] = ref.Hash
		push.known = append(push.known, ref.Hash)
	}

	zero := m.zeroHash()
	for _, line := range lines {
		command, capabilities, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\x00")
		if slices.Contains(strings.Fields(capabilities), "atomic") {
			push.atomic = true
		}

		// A shallow clone first says where its history ends. The mirror has all of it.
		words := strings.Split(command, " ")
		if words[0] == "shallow" {
			continue
		}
		if len(words) != wordCount || !gitfacts.IsHash(words[newWord]) || len(words[newWord]) != len(zero) {
			return nil, errProtocol
		}

		ref := words[refWord]
		push.Updates = append(push.Updates, Update{Ref: ref, Old: cmp.Or(onRemote[ref], zero), New: words[newWord]})
	}
	if len(push.Updates) == 0 {
		return nil, errProtocol
	}
	return push, nil
}

// makeIncoming makes a folder for the objects of one push, from which git can also read those of the mirror.
func (m *Mirror) makeIncoming() (string, error) {
	for _, old := range (hostfs.Tree{}).Glob(m.repo.Dir, "incoming-*") {
		if hostfs.StampOf(old).Before(time.Now().Add(-abandonedAfter)) {
			// If this fails, the next push tries again.
			_ = os.RemoveAll(old)
		}
	}

	dir, err := os.MkdirTemp(m.repo.Dir, "incoming-")
	if err != nil {
		return "", err
	}
	if err := store.Write(filepath.Join(dir, "info", "alternates"), []byte("../objects\n"), 0o600); err != nil {
		_ = os.RemoveAll(dir)
		return "", err
	}
	return dir, nil
}

// receivePack checks the names in a push, and stores the pack that the box sends with it.
func (m *Mirror) receivePack(ctx context.Context, push *Push, box io.Reader) error {
	if err := checkNames(push.Updates); err != nil {
		return err
	}
	if !push.hasPack() {
		return nil
	}

	// The pack leaves out whatever the remote has.
	if err := m.obtain(ctx, push.known); err != nil {
		return err
	}
	// With --strict, git checks each object, and that nothing which it refers to is missing.
	sizeLimit := fmt.Sprintf("--max-input-size=%d", maxPack)
	return push.repo.Stream(ctx, box, io.Discard, "index-pack", "--stdin", "--strict", "--fix-thin", sizeLimit)
}

func checkNames(updates []Update) error {
	if len(updates) > maxUpdates {
		return fmt.Errorf("a box may push only %d refs at once", maxUpdates)
	}

	for _, update := range updates {
		ref := update.Ref
		if !isPushable(ref) || len(ref) > maxRefName || text.Printable(ref) != ref {
			return errors.New("a box may push only branches and tags, with plain names")
		}
	}
	return nil
}

// hasPack is false for a push that only deletes refs.
func (p *Push) hasPack() bool { return len(p.newTips()) > 0 }

// skipPack reads whatever is left of the push's pack. The box's git reads no answer until it has sent all of that.
func (p *Push) skipPack(box io.Reader) {
	if p.hasPack() {
		// The copy ends with an error when the pack does.
		_, _ = io.CopyN(io.Discard, box, maxPack)
	}
}
