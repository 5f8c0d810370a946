package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/store"
	"boxenv/internal/project"
)

// FileName is the project's config file.
const FileName = ".boxenv.toml"

// ErrNotApproved reports a project config that is new or has changed.
var ErrNotApproved = errors.New(FileName + " is not approved as it is now")

// ProjectConfig is the project's config as it was read once, so that what is
// shown, approved and applied is the same text.
type ProjectConfig struct {
	Exists bool

	content   string
	approvals string // a folder with one empty file per approved text
}

// ReadProjectConfig reads the config of this work tree.
func ReadProjectConfig(proj project.Project) (ProjectConfig, error) {
	content, exists, err := readConfig(filepath.Join(proj.Root, FileName))
	return ProjectConfig{exists, content, approvalsOf(proj)}, err
}

func approvalsOf(proj project.Project) string { return filepath.Join(proj.State(), "approved-v1") }

// Approved reports whether this text was approved. Having no file needs no
// approval in a project that never had one.
func (c ProjectConfig) Approved() bool {
	if _, err := os.Stat(c.approvals); !c.Exists && errors.Is(err, fs.ErrNotExist) {
		return true
	}
	_, err := os.Stat(c.marker())
	return err == nil
}

// Approve records this text for every work tree of the project.
func (c ProjectConfig) Approve() error { return store.Write(c.marker(), nil, 0o600) }

func (c ProjectConfig) marker() string {
	sum := sha256.Sum256([]byte(c.content))
	return filepath.Join(c.approvals, hex.EncodeToString(sum[:]))
}

// Grants says in words what the text changes in base, a line for each setting.
func (c ProjectConfig) Grants(base Policy) ([]string, error) {
	p := base
	p.Read, p.Write, p.Hide, p.Show, p.Pass, p.Set = nil, nil, nil, nil, nil, map[string]Rule{}
	p.GuardAllow, p.Include, p.NetAllow, p.NetDeny, p.HostPorts = nil, nil, nil, nil, nil
	p.Share, p.Exclude, p.Programs, p.Packages = nil, nil, nil, Program{}
	if err := p.apply(c.content, FileName); err != nil {
		return nil, err
	}
	var lines []string
	note := func(changed bool, line string) {
		if changed {
			lines = append(lines, line)
		}
	}
	either := func(was, is bool, on, off string) {
		note(is && !was, on)
		note(was && !is, off)
	}
	for _, name := range p.Agents {
		note(!slices.Contains(base.Agents, name), "box the command "+name)
	}
	for _, name := range base.Agents {
		note(!slices.Contains(p.Agents, name), "run "+name+" WITHOUT a box")
	}
	either(base.SharedHome, p.SharedHome, "write your agents' own folders and ~/.cache", "keep a home of its own")
	note(p.GVisor && !base.GVisor, "run under gVisor")
	either(base.AskRemote, p.AskRemote, "ask the remote at every launch", "trust remote-tracking branches")
	either(base.GitReadOnly, p.GitReadOnly, "keep .git read-only", "write .git")
	note(p.OnDirty != base.OnDirty, fmt.Sprintf("when work is unsaved: %s", p.OnDirty))
	note(p.Net != base.Net, fmt.Sprintf("network: %s", p.Net))
	either(base.NetAsk, p.NetAsk, "ask you about unknown hosts", "refuse unknown hosts at once")
	either(base.fetch != nil && *base.fetch, p.fetch != nil && *p.fetch, "fetch through the host, with your credentials", "not fetch through the host")
	note(p.push != base.push, map[Push]string{
		PushAsk: "push through the host when you agree", PushBranches: "push branches UNASKED, with your credentials", PushNo: "not push through the host",
	}[p.Pushes()])
	either(base.SealKeys, p.SealKeys, "have new keys sealed", "have new keys NOT sealed")
	either(base.NoSettings, p.NoSettings, "get nothing from .envrc and .env files", "get the plain settings of .envrc and .env files")
	either(base.ColdCaches, p.ColdCaches, "not see your package caches", "read your package caches")
	note(p.Limits != base.Limits, "be limited to "+strings.Join(p.Limits.Describe(), ", "))
	either(base.ConfinePackages, p.ConfinePackages, "install packages in an inner box", "install packages WITHOUT an inner box")
	note(len(p.Packages.Keys)+len(p.Packages.Net) > 0, "give installs "+p.Packages.describe())
	for _, name := range slices.Sorted(maps.Keys(p.Programs)) {
		lines = append(lines, "run "+name+" in an inner box, and give it "+p.Programs[name].describe())
	}
	for _, word := range p.Share {
		lines = append(lines, p.Profiles.Shares[word.Value].Cost)
	}
	for _, rule := range p.NetAllow {
		lines = append(lines, "reach "+rule.String())
	}
	for _, rule := range p.NetDeny {
		lines = append(lines, "not reach "+rule.String())
	}
	for _, port := range p.HostPorts {
		lines = append(lines, fmt.Sprint("reach your own port ", port))
	}
	for _, list := range []struct {
		verb  string
		rules []Rule
	}{
		{"read", p.Read}, {"write", p.Write}, {"hide", p.Hide}, {"show", p.Show}, {"get your variable", p.Pass},
		{"edit, with no review, what the host runs from", p.GuardAllow}, {"have checkpoints of", p.Include},
		{"change, with no way to undo it, the ignored", p.Exclude},
	} {
		for _, rule := range list.rules {
			lines = append(lines, list.verb+" "+rule.Value)
		}
	}
	// Values are left out, in case one is a secret.
	note(len(p.Set) > 0, "set the variables "+strings.Join(slices.Sorted(maps.Keys(p.Set)), ", "))
	return lines, nil
}
