package plan

import (
	"errors"
	"fmt"
	"slices"

	"boxenv/internal/base/hostfs"
)

// This file decides what a running box can be given when it asks.

// locked turns a writable plan into a read-only one that already has every protection. A program can keep a file open
// from before a mount was made over it, so none can be added once the rest is writable.
func (p Plan) locked() Plan {
	writable := p
	p.unlocked = &writable

	// The filter is not mounted yet, so real mounts do its work. Each of its folders needs a mount for it to replace.
	p.Mounts = slices.Concat(writable.Mounts, writable.InFilter)
	p.Filtered = nil
	p.InFilter = nil
	for _, dir := range writable.Filtered {
		around := enclosing(p.Mounts, dir)
		if around.Path != dir {
			p.Mounts = append(p.Mounts, Mount{Path: dir, Source: dir, Rule: around.Rule, gated: true})
		}
	}
	sortMounts(p.Mounts)

	for i, mount := range p.Mounts {
		if !mount.gated {
			continue
		}
		p.Mounts[i].Kind = HostReadOnly
		endsUpUnderFilter := hostfs.WithinAny(mount.Path, writable.Filtered) &&
			!slices.Contains(writable.Filtered, mount.Path)
		if !endsUpUnderFilter {
			p.Locked = append(p.Locked, mount.Path)
		}
	}
	return p
}

// Writing returns the plan whose protections a run's guard can count on: p, or what p becomes when it is unlocked.
func (p Plan) Writing() Plan {
	if p.unlocked != nil {
		return *p.unlocked
	}
	return p
}

// Unlock returns what a locked plan becomes. now is the plan that a writable run would get at this moment. If that
// protects anything else, the box cannot be unlocked.
func (p Plan) Unlock(now Plan) (Plan, error) {
	if p.unlocked == nil {
		return p, errors.New("this box cannot become writable")
	}
	unlocked := *p.unlocked
	if lacking := unlocked.lackingProtections(now); len(lacking) > 0 {
		return p, fmt.Errorf("%s needs other protection than it did at the launch, which only a new run can have",
			slices.Max(lacking))
	}

	unlocked.InFilter = now.InFilter
	for _, mount := range p.Mounts {
		if mount.Rule.Kind == ByRequest {
			unlocked = unlocked.Showing(mount.Path)
		}
	}
	return unlocked, nil
}

// lackingProtections returns the paths that now pins or protects and p does not, and those that only one of the two
// filters or exposes.
func (p Plan) lackingProtections(now Plan) []string {
	lacking := without(now.Pins, p.Pins)
	for _, mount := range now.Overmounts() {
		access, _ := p.Access(mount.Path)
		if mount.Kind == HostReadOnly && access == Writable {
			lacking = append(lacking, mount.Path)
		}
	}
	return slices.Concat(lacking,
		without(now.Filtered, p.Filtered), without(p.Filtered, now.Filtered),
		without(now.Exposed(), p.Exposed()), without(p.Exposed(), now.Exposed()))
}

// without returns the items of list that are not among others.
func without(list, others []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(others, item) })
}

// Showing returns the plan with one more readable path, which the user has granted to the running box.
func (p Plan) Showing(path string) Plan {
	p.Mounts = append(slices.Clip(p.Mounts), hostMount(HostReadOnly, path, ByRequest.Rule()))
	return p
}

// CheckShow returns why a running box cannot be given a path. It allows less than files.read does, since nothing
// inside the path can be hidden any more.
func (in Inputs) CheckShow(p Plan, target hostfs.Resolved) error {
	if err := in.checkGrant(target.Path, HostReadOnly); err != nil {
		return err
	}
	if !isFileOrFolder(target.Info) {
		return fmt.Errorf("%s is no file or folder", target.Path)
	}
	if p.Sensitive(target.Path) || in.containsOwnFolder(target.Path) {
		return fmt.Errorf("%s is hidden on purpose, or holds something that is", target.Path)
	}

	// The new mount would lie over those inside it. That is harmless only where it shows the same.
	for _, mount := range p.Mounts {
		showsTheSame := mount.Kind == Link || mount.readsHost() && !mount.gated
		if hostfs.Within(mount.Path, target.Path) && !showsTheSame {
			return fmt.Errorf("%s would cover the box's %s; name a folder inside it", target.Path, mount.Path)
		}
	}
	return nil
}
