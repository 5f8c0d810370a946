package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"boxenv/internal/base/store"
	"boxenv/internal/project"
)

// ErrNotApproved reports a project's config that is new or has changed.
var ErrNotApproved = errors.New(FileName + " is not approved as it is now")

// ProjectConfig is the project's config as it was read once, so that the text that is shown, the one that is approved
// and the one that is applied are the same.
type ProjectConfig struct {
	Exists bool

	content string
	// approvals is a folder with an empty file for each approved text, named by the text's SHA-256 sum.
	approvals string
}

// ReadProjectConfig reads the config of this work tree.
func ReadProjectConfig(proj project.Project) (ProjectConfig, error) {
	content, exists, err := Committed.Read(proj)

	return ProjectConfigOf(proj, content, exists), err
}

// ProjectConfigOf is ReadProjectConfig for a text that the caller has read, or is about to write.
func ProjectConfigOf(proj project.Project, content string, exists bool) ProjectConfig {
	return ProjectConfig{Exists: exists, content: content, approvals: filepath.Join(proj.State(), "approved-v1")}
}

// Approved reports whether the user has approved this text. Having no config needs approval too once the project has
// had one, since a box could have deleted it to be rid of its rules.
func (c ProjectConfig) Approved() bool {
	if !c.Exists && c.nothingWasApproved() {
		return true
	}

	_, err := os.Stat(c.marker())

	return err == nil
}

func (c ProjectConfig) nothingWasApproved() bool {
	_, err := os.Stat(c.approvals)

	return errors.Is(err, fs.ErrNotExist)
}

// Approve records this text for every work tree of the project.
func (c ProjectConfig) Approve() error { return store.Write(c.marker(), nil, 0o600) }

// marker returns the file that exists if this text is approved.
func (c ProjectConfig) marker() string {
	sum := sha256.Sum256([]byte(c.content))

	return filepath.Join(c.approvals, hex.EncodeToString(sum[:]))
}

func (c ProjectConfig) layer() layer {
	return layer{scope: Committed, content: c.content, name: FileName}
}
