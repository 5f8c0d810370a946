package setup

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/home"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/session"
	"boxenv/internal/workspace/git/gitconfig"
)

// compare lists each way in which the project's box differs from the host.
func (d *doctor) compare(ctx context.Context) {
	outlook, err := d.Preview(ctx, "true")
	if err != nil {
		d.check("compare", advisory, "", fmt.Errorf("runs are refused, so host and box cannot be compared: %w", err))
		return
	}
	if err := d.compareAnswers(ctx, outlook); err != nil {
		d.check("compare", advisory, "", fmt.Errorf("tools, registries and git are not compared: %w", err))
	}
	for _, name := range d.Policy.Agents {
		if _, err := d.FindAgent(name); err == nil {
			outlook.Gaps = slices.DeleteFunc(outlook.Gaps, func(g plan.Gap) bool { return strings.HasPrefix(g.Fact, name) })
			d.compareAgent(ctx, name, outlook)
		}
	}
	if d.list("left out", "", comparison{differences: outlook.Gaps}); len(outlook.Gaps) == 0 {
		d.check("left out", advisory, "a launch has nothing else to name", nil)
	}
}

// list prints what is alike on one line, and each difference with its fix.
func (d *doctor) list(name, lead string, c comparison) {
	if len(c.alike) > 0 {
		d.check(name, advisory, lead+strings.Join(c.alike, ", "), nil)
	}
	if len(c.boxOnly) > 0 {
		d.check(name, advisory, "not compared, since on the host they fail or need what a box could write: "+strings.Join(c.boxOnly, ", "), nil)
	}
	for _, gap := range c.differences {
		d.check(name, advisory, "", ui.WithHint(errors.New(gap.Fact), gap.Fix))
	}
}

func (d *doctor) compareAnswers(ctx context.Context, outlook session.Preview) error {
	asked, err := loadProbes()
	if err != nil {
		return err
	}
	const separator = "\036"
	hostConfig, both := outlook.Purpose.Git.Config, slices.Concat(asked.Versions, asked.Registries)
	listConfig := "git -C " + shellescape.Quote(d.Project.Root) + ` config --list -z | tr '\0' '\036'`
	ofBox := append(slices.Clone(both), listConfig)
	for _, setting := range hostConfig {
		if program := driverProgram(setting); program != "" {
			ofBox = append(ofBox, program)
		}
	}
	search := d.Host.Tree.Search(d.Host.Env["PATH"], d.Project.Dirs.Own())
	s := sides{boxHome: d.Project.Home(), installed: func(program string) string {
		path, _ := search.Find(program)
		return path
	}}
	if s.host, err = d.askHost(both); err != nil {
		return fmt.Errorf("on the host, %w", err)
	}
	if s.box, err = d.askBox(ctx, outlook.Purpose, ofBox); err != nil {
		return fmt.Errorf("in the box, %w", err)
	}
	d.list("tools", "as on the host: ", s.versions(asked.Versions))

	registries := s.registries(asked.Registries)
	for _, found := range outlook.Plan.Registries {
		differs := slices.ContainsFunc(registries.differences, func(g plan.Gap) bool { return strings.HasPrefix(g.Fact, found.Tool) })
		if !differs && !strings.Contains(found.URL, "//0.0.0.0") { // That is how Maven blocks a repository.
			registries.alike = append(registries.alike, found.Tool+" "+found.URL)
		}
	}
	if len(registries.alike)+len(registries.differences) == 0 {
		registries.alike = []string{"your settings name none"}
	}
	d.list("registries", "as on the host: ", registries)

	var boxConfig gitconfig.Config
	for record := range strings.SplitSeq(s.box[listConfig].output, separator) {
		key, value, hasValue := strings.Cut(record, "\n")
		if !hasValue {
			value = "true"
		}
		boxConfig = append(boxConfig, gitconfig.Setting{Key: key, Value: value})
	}
	if len(boxConfig) < 2 {
		return errors.New("git cannot read its config in the box; `boxenv run -- git config --list` shows why")
	}
	settings := s.gitSettings(hostConfig, boxConfig, outlook.Plan.LostDrivers)
	if share := signingShare(hostConfig); share != "" && !slices.ContainsFunc(d.Policy.Share, func(r policy.Rule) bool { return r.Value == share }) {
		settings.differs("you sign commits, which fails in a box", policy.Command("share", share)+" lets a box sign")
	}
	d.list("git config", "as on the host: ", settings)
	return nil
}

// signingShare returns the share that a box needs to sign commits, or "" if they are not signed.
func signingShare(config gitconfig.Config) string {
	switch {
	case !slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(config.Get("commit.gpgsign"))):
		return ""
	case config.Get("gpg.format") == "ssh":
		return "ssh-agent"
	}
	return "gpg-agent"
}

// compareAgent lists what this agent's box leaves out beyond plain's gaps, and what boxes have changed in its settings.
func (d *doctor) compareAgent(ctx context.Context, name string, plain session.Preview) {
	outlook, refusal := d.Preview(ctx, name)
	if refusal != nil {
		d.check(name, advisory, "", fmt.Errorf("its runs are refused: %w", refusal))
	}
	c := comparison{differences: slices.DeleteFunc(outlook.Gaps, func(g plan.Gap) bool { return slices.Contains(plain.Gaps, g) })}
	for _, agent := range plain.Plan.Agents {
		if agent.Profile.Name != name {
			continue
		}
		changes, err := home.Changes(d.Project, agent)
		if err != nil {
			c.differs("its settings cannot be compared: "+err.Error(), "put that right, and try again")
		}
		for _, change := range changes {
			fact := "the box's ~/" + change.File + " differs from yours"
			if len(change.Settings) > 0 {
				fact += " in " + text.Clip(strings.Join(ui.Few(change.Settings), ", "))
			}
			c.differs(fact, "a box has changed its copy; delete "+filepath.Join(d.Project.Home(), change.File)+" to get yours again")
		}
	}
	if len(c.differences) == 0 && refusal == nil {
		c.alike = []string{"its settings are as on the host"}
	}
	d.list(name, "", c)
}
