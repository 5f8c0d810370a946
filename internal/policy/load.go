package policy

import (
	"path/filepath"

	"boxenv/internal/project"
)

// Load returns the policy of a project. With an error, it returns what the layers before the wrong one make.
func Load(proj project.Project, flags Flags) (Policy, error) {
	user, err := User(proj.Dirs)
	if err != nil {
		return user, err
	}

	p := user
	if err := p.applyCommitted(proj); err != nil {
		return p, err
	}
	if err := p.applyLocal(proj); err != nil {
		return p, err
	}

	configuredNet := p.Net
	if err := p.applyFlags(flagsInVariables(), flag.variable); err != nil {
		return p, err
	}
	if err := p.applyFlags(flags, flag.option); err != nil {
		return p, err
	}

	return p, p.checkNet(user, configuredNet)
}

// User returns the policy that is in effect before any project has its say.
func User(dirs project.Dirs) (Policy, error) { return Proposal{}.user(dirs) }

// Own returns the policy that the user's own two configs make, without the project's.
func Own(proj project.Project) (Policy, error) {
	p, err := User(proj.Dirs)
	if err != nil {
		return p, err
	}

	err = p.applyLocal(proj)

	return p, err
}

// applyCommitted lays the project's config over p, if the user has approved it.
func (p *Policy) applyCommitted(proj project.Project) error {
	config, err := ReadProjectConfig(proj)
	if err != nil {
		return err
	}

	approved := config.Approved()
	if config.Exists && !approved {
		return ErrNotApproved
	}
	p.Missing = !approved

	if err := p.apply(config.layer()); err != nil {
		return inFile(FileName, err)
	}

	return nil
}

func (p *Policy) applyLocal(proj project.Project) error {
	content, _, err := Local.Read(proj)
	if err != nil {
		return err
	}

	if err := p.apply(Local.layer(proj, content)); err != nil {
		return inFile(LocalFile(proj), err)
	}

	return nil
}

// Proposal is a text that one config could have. The zero value proposes nothing.
type Proposal struct {
	Scope   Scope
	Content string
}

// Load returns the policy that a project's configs would make with the proposal, or why its runs would be refused.
// It leaves out flags and variables, and does not ask whether the project's config is approved, so no box may be made
// from the result. A project with no root stands for a new one, which has only the user's config.
func (c Proposal) Load(proj project.Project) (Policy, error) {
	user, err := c.user(proj.Dirs)
	if err != nil {
		return user, err
	}

	p := user
	if proj.Root != "" {
		if err := c.applyTo(&p, Committed, proj); err != nil {
			return p, err
		}
		if err := c.applyTo(&p, Local, proj); err != nil {
			return p, err
		}
	}

	if err := p.checkNet(user, p.Net); err != nil {
		return p, err
	}

	return p, p.CheckWall()
}

// user returns the defaults, with the user's profiles and global config laid over them.
func (c Proposal) user(dirs project.Dirs) (Policy, error) {
	p := Default()

	if err := p.Profiles.addAgents(filepath.Join(dirs.Config, "agents.toml")); err != nil {
		return p, err
	}
	if err := p.Profiles.addSites(filepath.Join(dirs.Config, "sites.toml")); err != nil {
		return p, err
	}

	err := c.applyTo(&p, Global, project.Project{Dirs: dirs})

	return p, err
}

// applyTo lays one config over p: the proposed text if the proposal is for that config, and otherwise the file.
func (c Proposal) applyTo(p *Policy, scope Scope, proj project.Project) error {
	content := c.Content
	if scope != c.Scope {
		saved, _, err := scope.Read(proj)
		if err != nil {
			return err
		}
		content = saved
	}

	if err := p.apply(scope.layer(proj, content)); err != nil {
		return inFile(scope.Origin(proj), err)
	}

	return nil
}

// CheckConfig returns what is wrong with a text by itself, as a config of the user's.
func CheckConfig(content string) error {
	p := Default()

	return p.apply(layer{scope: Global, content: content})
}
