package gitmirror

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/git/gitfacts"
)

// fetchCapabilities are what a box may use in a fetch. Git's own upload-pack provides them.
var fetchCapabilities = []string{
	"multi_ack_detailed", "thin-pack", "side-band-64k", "ofs-delta", "shallow", "deepen-since", "deepen-relative",
	"no-progress", "filter", "allow-reachable-sha1-in-want",
}

// Upload serves a box's fetch. It shows the box the remote's refs, downloads only what the box asks for, and then
// leaves the rest of the exchange to git.
func (m *Mirror) Upload(ctx context.Context, box io.ReadWriter) error {
	capabilities := slices.Clone(fetchCapabilities)
	if m.Default != "" {
		capabilities = append(capabilities, "symref=HEAD:"+m.Default)
	}
	lines, err := m.advertise(box, m.Refs, capabilities)
	if err != nil {
		return err
	}
	if len(lines) == 0 {
		return nil
	}
	request, err := encodeLines(lines)
	if err != nil {
		return err
	}

	if err := m.obtain(ctx, wantedHashes(lines)); err != nil {
		// The box's git shows this to the user, if it is still there.
		_ = pktline.NewEncoder(box).EncodeString("ERR " + err.Error())
		return err
	}
	return m.uploadPack(ctx, io.MultiReader(bytes.NewReader(request), box), box)
}

// wantedHashes returns the objects that the lines of a request ask for.
func wantedHashes(lines []string) []string {
	var hashes []string
	for _, line := range lines {
		words := strings.Fields(line)
		if len(words) > 1 && words[0] == "want" && gitfacts.IsHash(words[1]) {
			hashes = append(hashes, words[1])
		}
	}
	return hashes
}

// uploadPack has git answer a fetch from the mirror's objects.
func (m *Mirror) uploadPack(ctx context.Context, fromBox io.Reader, toBox io.Writer) error {
	// The mirror's own refs are not those that the box was shown, so git has to serve any object.
	// An empty GIT_PROTOCOL keeps it to version 0.
	server := m.repo.WithEnv("GIT_PROTOCOL=").WithConfig(gitconfig.Config{
		{Key: "uploadpack.allowAnySHA1InWant", Value: "true"},
		{Key: "uploadpack.allowFilter", Value: "true"},
	})

	output, writer := io.Pipe()
	defer output.Close()
	go func() {
		err := server.Stream(ctx, fromBox, writer, "upload-pack", "--strict", m.repo.Dir)
		writer.CloseWithError(err)
	}()

	// Git starts by listing the mirror's refs. That list is dropped, since the box has had the remote's.
	if _, err := readLines(output); err != nil {
		return err
	}
	_, err := io.Copy(toBox, output)
	return err
}
