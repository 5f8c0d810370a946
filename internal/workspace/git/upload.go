package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

const maxOpening = 32 << 20

var errProtocol = errors.New("the box's git has sent something unexpected")

func (m *Mirror) zero() string {
	return strings.Repeat("0", map[string]int{"sha1": 40, "sha256": 64}[m.format()])
}

// open lists refs to a box, and returns the lines with which it answers, up to the first pause.
func (m *Mirror) open(box io.ReadWriter, refs []Ref, capabilities string) (lines []string, _ error) {
	if len(refs) == 0 {
		refs = []Ref{{"capabilities^{}", m.zero()}}
	}
	out := bufio.NewWriter(box)
	encoder, rest := pktline.NewEncoder(out), "\x00"+capabilities+" object-format="+m.format()
	for _, ref := range refs {
		if err := encoder.EncodeString(ref.Hash + " " + ref.Name + rest + "\n"); err != nil {
			return nil, err
		}
		rest = ""
	}
	if err := encoder.Flush(); err != nil {
		return nil, err
	}
	if err := out.Flush(); err != nil {
		return nil, err
	}
	return untilPause(io.LimitReader(box, maxOpening))
}

func untilPause(from io.Reader) (lines []string, _ error) {
	scanner := pktline.NewScanner(from)
	for scanner.Scan() {
		if len(scanner.Bytes()) == 0 {
			return lines, nil
		}
		lines = append(lines, string(scanner.Bytes()))
	}
	return nil, scanner.Err()
}

// Upload serves a fetch. It downloads only what the box asks for.
func (m *Mirror) Upload(ctx context.Context, box io.ReadWriter) error {
	capabilities := "multi_ack_detailed thin-pack side-band-64k ofs-delta shallow deepen-since deepen-relative no-progress filter " +
		"allow-reachable-sha1-in-want"
	if m.Default != "" {
		capabilities += " symref=HEAD:" + m.Default
	}
	lines, err := m.open(box, m.Refs, capabilities)
	if err != nil || len(lines) == 0 {
		return err
	}
	var wants []string
	for _, line := range lines {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "want" && gitfacts.IsHash(words[1]) {
			wants = append(wants, words[1])
		}
	}
	var opening bytes.Buffer
	replay := pktline.NewEncoder(&opening)
	if err := replay.EncodeString(lines...); err != nil {
		return err
	}
	if err := replay.Flush(); err != nil {
		return err
	}
	if err := m.obtain(ctx, wants); err != nil {
		_ = pktline.NewEncoder(box).EncodeString("ERR " + err.Error())
		return err
	}
	output, writer := io.Pipe()
	defer output.Close()
	go func() {
		server := m.repo.WithEnv("GIT_PROTOCOL=").WithConfig(gitconfig.Config{
			{Key: "uploadpack.allowAnySHA1InWant", Value: "true"}, {Key: "uploadpack.allowFilter", Value: "true"},
		})
		writer.CloseWithError(server.Stream(ctx, io.MultiReader(&opening, box), writer, "upload-pack", "--strict", m.repo.Dir))
	}()
	if _, err := untilPause(output); err != nil { // The box has had the remote's list in place of this one.
		return err
	}
	_, err = io.Copy(box, output)
	return err
}
