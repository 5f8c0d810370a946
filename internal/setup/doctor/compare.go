package doctor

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
	preview, err := d.Preview(ctx, "true")
	if err != nil {
		d.warn("compare", fmt.Errorf("runs are refused, so host and box cannot be compared: %w", err))
		return
	}
	if err := d.compareReplies(ctx, preview); err != nil {
		d.warn("compare", fmt.Errorf("tools, registries and git are not compared: %w", err))
	}

	for _, name := range d.Policy.Agents {
		if _, err := d.FindAgent(name); err != nil {
			continue
		}
		// The gaps in an agent's own set-up are listed under its name, and so not again under "left out".
		preview.Gaps = slices.DeleteFunc(preview.Gaps, func(g plan.Gap) bool { return g.Agent == name })
		d.list(name, "", d.compareAgent(ctx, name, preview))
	}

	if len(preview.Gaps) == 0 {
		d.pass("left out", "a launch has nothing else to name")
		return
	}
	d.list("left out", "", comparison{differences: preview.Gaps})
}

// asOnHost starts the line that lists what is alike.
const asOnHost = "as on the host: "

// list prints what is alike on one line, after lead, and then each difference with its fix.
func (d *doctor) list(name, lead string, c comparison) {
	if len(c.alike) > 0 {
		d.pass(name, lead+strings.Join(c.alike, ", "))
	}
	if len(c.boxOnly) > 0 {
		d.pass(name, "not compared, since on the host they fail or need what a box could write: "+
			strings.Join(c.boxOnly, ", "))
	}
	for _, gap := range c.differences {
		d.advise(name, gap.Fact, gap.Fix)
	}
}

// compareReplies asks the host and a box about tools, registries and git's settings, and lists how they differ.
func (d *doctor) compareReplies(ctx context.Context, preview session.Preview) error {
	asked, err := loadProbes()
	if err != nil {
		return err
	}
	hostConfig := preview.Purpose.Git.Config
	listConfig := listConfigCommand(d.Project.Root)
	forBoth := slices.Concat(asked.Versions, asked.Registries)
	forBox := slices.Concat(forBoth, []string{listConfig}, driverPrograms(hostConfig))

	search := d.Host.Tree.Search(d.Host.Env["PATH"], d.Project.Dirs.Own())
	both := sides{boxHome: d.Project.Home()}
	both.installed = func(program string) string {
		path, _ := search.Find(program)
		return path
	}
	both.host, err = d.askHost(forBoth)
	if err != nil {
		return fmt.Errorf("on the host, %w", err)
	}
	both.box, err = d.askBox(ctx, preview.Purpose, forBox)
	if err != nil {
		return fmt.Errorf("in the box, %w", err)
	}

	d.list("tools", asOnHost, both.versions(asked.Versions))

	registries := both.registries(asked.Registries, preview.Plan.Registries)
	if len(registries.alike) == 0 && len(registries.differences) == 0 {
		registries.alike = []string{"your settings name none"}
	}
	d.list("registries", asOnHost, registries)

	boxConfig, err := parseConfigList(both.box[listConfig].output)
	if err != nil {
		return err
	}
	settings := both.gitSettings(hostConfig, boxConfig, preview.Plan.LostDrivers)
	if share := d.missingSigningShare(hostConfig); share != "" {
		settings.differs("you sign commits, which fails in a box", policy.Command("share", share)+" lets a box sign")
	}
	d.list("git config", asOnHost, settings)
	return nil
}

// recordSeparator ends each setting in a box's list of them. Git uses a zero byte, which a reply cannot contain.
const recordSeparator = "\036"

// listConfigCommand returns the command whose output parseConfigList reads.
func listConfigCommand(root string) string {
	return "git -C " + shellescape.Quote(root) + ` config --list -z | tr '\0' '\036'`
}

func parseConfigList(output string) (gitconfig.Config, error) {
	if !strings.Contains(output, recordSeparator) {
		return nil, errors.New("git cannot read its config in the box; `boxenv run -- git config --list` shows why")
	}

	var config gitconfig.Config
	for record := range strings.SplitSeq(output, recordSeparator) {
		key, value, hasValue := strings.Cut(record, "\n")
		// To git, a key without a value means true.
		if !hasValue {
			value = "true"
		}
		config = append(config, gitconfig.Setting{Key: key, Value: value})
	}
	return config, nil
}

// missingSigningShare returns the share that a box needs to sign commits, if the user signs them and has not given it.
func (d *doctor) missingSigningShare(config gitconfig.Config) string {
	signs := slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(config.Get("commit.gpgsign")))
	if !signs {
		return ""
	}
	share := "gpg-agent"
	if config.Get("gpg.format") == "ssh" {
		share = "ssh-agent"
	}

	for _, given := range d.Policy.Share {
		if given.Value == share {
			return ""
		}
	}
	return share
}

// compareAgent returns what an agent's box leaves out beyond the gaps of any other command, whose preview is
// ordinary, and what boxes have changed in the agent's settings.
func (d *doctor) compareAgent(ctx context.Context, name string, ordinary session.Preview) comparison {
	preview, refusal := d.Preview(ctx, name)
	if refusal != nil {
		d.warn(name, fmt.Errorf("its runs are refused: %w", refusal))
	}

	var c comparison
	for _, gap := range preview.Gaps {
		if !slices.Contains(ordinary.Gaps, gap) {
			c.differences = append(c.differences, gap)
		}
	}
	for _, agent := range ordinary.Plan.Agents {
		if agent.Profile.Name != name {
			continue
		}
		changes, err := home.Changes(d.Project, agent)
		if err != nil {
			c.differs("its settings cannot be compared: "+err.Error(), "put that right, and try again")
		}
		for _, change := range changes {
			c.differences = append(c.differences, d.describeChange(change))
		}
	}

	if len(c.differences) == 0 && refusal == nil {
		c.alike = []string{"its settings are as on the host"}
	}
	return c
}

// describeChange tells of a settings file that a box has changed in its home. It names settings, and gives no value.
func (d *doctor) describeChange(change home.Change) plan.Gap {
	fact := "the box's ~/" + change.File + " differs from yours"
	if len(change.Settings) > 0 {
		fact += " in " + text.Clip(strings.Join(ui.Few(change.Settings), ", "))
	}
	copyPath := filepath.Join(d.Project.Home(), change.File)
	return plan.Gap{Fact: fact, Fix: "a box has changed its copy; delete " + copyPath + " to get yours again"}
}
