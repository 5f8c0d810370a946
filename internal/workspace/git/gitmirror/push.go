package gitmirror

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"boxenv/internal/base/text"
	"boxenv/internal/workspace/git"
	"boxenv/internal/workspace/git/gitfacts"
	"boxenv/internal/workspace/git/gitversions"
)

// Update is a ref that a box wants set. A hash of zeros means that the ref does not exist, or is to be deleted.
type Update struct {
	Ref string
	// Old is the ref's value as the remote has listed it, whatever the box has claimed.
	Old string
	New string
}

// Push is what a box has sent, for the host to judge. Its objects are kept apart from the mirror's, and go when the
// push is over.
type Push struct {
	Updates []Update

	repo git.Repo
	// known has the tips of the remote's branches and tags.
	known []string
	// atomic says that the box wants all of the updates or none.
	atomic bool
	box    io.Writer
}

// newTips returns the objects to which the push would set refs.
func (p *Push) newTips() []string {
	var tips []string
	for _, update := range p.Updates {
		if !gitfacts.IsZero(update.New) {
			tips = append(tips, update.New)
		}
	}
	return tips
}

// Contains reports whether old is tip or one of its ancestors.
func (p *Push) Contains(ctx context.Context, tip, old string) bool {
	return p.repo.Contains(ctx, tip, old)
}

// Commits returns the commits that an update would add to its branch, or for a new ref, to the remote.
func (p *Push) Commits(ctx context.Context, update Update) ([]gitfacts.Commit, error) {
	if gitfacts.IsZero(update.Old) {
		return p.repo.Missing(ctx, []string{update.New}, p.known)
	}
	return p.repo.Missing(ctx, []string{update.New}, []string{update.Old})
}

// NewVersions returns the versions of wanted files that the push would give to the remote.
func (p *Push) NewVersions(ctx context.Context, wanted func(path string) bool) (gitversions.Brought, error) {
	tips := p.newTips()
	if len(tips) == 0 {
		return gitversions.Brought{}, nil
	}
	return gitversions.New(ctx, p.repo, tips, p.known, wanted)
}

// Outgoing is like git.Repo.Outgoing, and also visits the names of the refs. With Staged, it lets a push be searched
// for secrets as a repository is.
func (p *Push) Outgoing(ctx context.Context, remote string, tips, olds []string, visit git.Visitor) error {
	for _, update := range p.Updates {
		if err := visit("the name of a ref", strings.NewReader(update.Ref)); err != nil {
			return err
		}
	}
	return p.repo.Outgoing(ctx, remote, tips, slices.Concat(olds, p.known), visit)
}

// Staged visits nothing, since a push has no index.
func (*Push) Staged(context.Context, git.Visitor) error { return nil }

// Say has the box's git show a line to the user, if that git is still there.
func (p *Push) Say(line string) {
	_ = p.write(sideband.ProgressMessage, []byte(text.Clip(line)+"\n"))
}

// Waits reports whether the box's git is still there. It sends an empty packet, which git ignores.
func (p *Push) Waits() bool { return p.write(sideband.PackData, nil) == nil }

// write sends one packet on a channel. It does so in a single write, since Waits may be called meanwhile.
func (p *Push) write(channel sideband.Channel, data []byte) error {
	var packet bytes.Buffer
	if err := pktline.NewEncoder(&packet).Encode(channel.WithPayload(data)); err != nil {
		return err
	}
	_, err := p.box.Write(packet.Bytes())
	return err
}

// outcomes maps each ref that git has tried to push to why it was rejected, or to "" if the remote has taken it.
type outcomes map[string]string

// send pushes the updates to the remote at url. It forces nothing, so git refuses by itself to overwrite commits.
// It returns the outcomes that git has reported, also with an error.
func (p *Push) send(ctx context.Context, url string) (outcomes, error) {
	args := []string{"push", "--porcelain", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"}
	if p.atomic {
		args = append(args, "--atomic")
	}
	args = append(args, "--", url)
	for _, update := range p.Updates {
		if gitfacts.IsZero(update.New) {
			return nil, errors.New("a box may not delete " + update.Ref)
		}
		args = append(args, update.New+":"+update.Ref)
	}

	var stdout, stderr strings.Builder
	err := p.repo.WithStderr(&stderr).Stream(ctx, nil, &stdout, args...)

	// What the remote says, such as the address of a new pull request, is passed on to the box.
	for line := range strings.Lines(stderr.String()) {
		if said, isRemotes := strings.CutPrefix(line, "remote: "); isRemotes {
			p.Say(strings.TrimSpace(said))
		}
	}
	return parseOutcomes(stdout.String()), err
}

// parseOutcomes reads the output of `git push --porcelain`. The line for a ref has three cells: a flag, "FROM:TO" and
// a summary.
func parseOutcomes(output string) outcomes {
	const (
		flagCell = iota
		refsCell
		summaryCell
		cellCount
	)
	const rejected = "!"

	all := outcomes{}
	for _, line := range git.Records(output, "\n") {
		cells := strings.Split(line, "\t")
		if len(cells) != cellCount {
			continue
		}

		_, ref, _ := strings.Cut(cells[refsCell], ":")
		all[ref] = ""
		if cells[flagCell] == rejected {
			all[ref] = cells[summaryCell]
		}
	}
	return all
}

// report tells the box's git the outcome of each update, and returns those that the remote has taken.
func (p *Push) report(all outcomes, failure error) []Update {
	// If the remote has answered, its words say more than the error does.
	if failure != nil && len(all) == 0 {
		message := failure.Error()
		for line := range strings.Lines(message) {
			p.Say("boxenv: " + strings.TrimSpace(line))
		}
	}

	var done []Update
	lines := []string{"unpack ok\n"}
	for _, update := range p.Updates {
		problem, wasTried := all[update.Ref]
		if wasTried && problem == "" {
			done = append(done, update)
			lines = append(lines, "ok "+update.Ref+"\n")
		} else {
			lines = append(lines, "ng "+update.Ref+" "+cmp.Or(problem, "refused by boxenv")+"\n")
		}
	}

	// If the box's git is gone, the push has happened all the same.
	_ = p.writeStatus(lines)
	return done
}

// writeStatus sends the lines of a report, whose packets travel inside those of a channel, and ends the exchange.
func (p *Push) writeStatus(lines []string) error {
	// One byte of each packet names the channel.
	const maxPart = pktline.MaxPayloadSize - 1

	status, err := encodeLines(lines)
	if err != nil {
		return err
	}
	for part := range slices.Chunk(status, maxPart) {
		if err := p.write(sideband.PackData, part); err != nil {
			return err
		}
	}
	_, err = p.box.Write(pktline.FlushPkt)
	return err
}
