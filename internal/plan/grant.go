package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"boxenv/internal/base/hostfs"
)

// This file is what a running box can be given.

// locked returns a writable plan as a read-only one that already has every protection. A program can keep a
// file open from before a mount was made over it, so none can be added once the rest is writable.
func (p Plan) locked() Plan {
	open := p
	p.open, p.Filtered, p.InFilter, p.Mounts = &open, nil, nil, slices.Concat(p.Mounts, p.InFilter)
	for _, dir := range open.Filtered {
		if around := enclosing(p.Mounts, dir); around.Path != dir {
			p.Mounts = append(p.Mounts, Mount{Path: dir, Source: dir, Rule: around.Rule, gated: true})
		}
	}
	slices.SortStableFunc(p.Mounts, func(x, y Mount) int { return cmp.Compare(x.Path, y.Path) })
	for i := range p.Mounts {
		if m := &p.Mounts[i]; m.gated {
			if m.Kind = HostReadOnly; slices.Contains(open.Filtered, m.Path) || !hostfs.WithinAny(m.Path, open.Filtered) {
				p.Locked = append(p.Locked, m.Path)
			}
		}
	}
	return p
}

// Writing returns the plan whose protections a run's guard can count on: p, or what that becomes.
func (p Plan) Writing() Plan { return *cmp.Or(p.open, &p) }

// Unlock returns what a locked plan becomes. now is the plan that a writable run would get at this moment.
func (p Plan) Unlock(now Plan) (Plan, error) {
	if p.open == nil {
		return p, errors.New("this box cannot become writable")
	}
	open := *p.open
	lacking := slices.DeleteFunc(slices.Clone(now.Pins), func(dir string) bool { return slices.Contains(open.Pins, dir) })
	for _, m := range now.Overmounts() {
		if access, _ := open.Access(m.Path); m.Kind == HostReadOnly && access == Writable {
			lacking = append(lacking, m.Path)
		}
	}
	for _, pair := range [][2][]string{{now.Filtered, open.Filtered}, {now.Exposed(), open.Exposed()}} {
		lacking = append(lacking, slices.DeleteFunc(slices.Concat(pair[0], pair[1]), func(path string) bool {
			return slices.Contains(pair[0], path) && slices.Contains(pair[1], path)
		})...)
	}
	if len(lacking) > 0 {
		return p, fmt.Errorf("%s needs other protection than it did at the launch, which only a new run can have", slices.Max(lacking))
	}
	open.InFilter = now.InFilter
	for _, m := range p.Mounts {
		if m.Rule == Granted {
			open = open.Showing(m.Path)
		}
	}
	return open, nil
}

// Granted is the rule of what the user has given to a running box.
const Granted = "your answer to a request"

// Showing returns the plan with one more readable path.
func (p Plan) Showing(path string) Plan {
	p.Mounts = append(slices.Clip(p.Mounts), Mount{Kind: HostReadOnly, Path: path, Source: path, Rule: Granted})
	return p
}

// CheckShow returns why a running box cannot be given a path. It allows less than files.read, since it can hide nothing in it.
func (s Inputs) CheckShow(p Plan, target hostfs.Resolved) error {
	if err := (&builder{Inputs: s}).checkGrant(target, HostReadOnly); err != nil {
		return err
	}
	covered := slices.IndexFunc(p.Mounts, func(m Mount) bool {
		return hostfs.Within(m.Path, target.Path) && m.Kind != Link && (m.Kind != HostReadOnly || !m.showsHost() || m.gated)
	})
	switch {
	case !target.Info.IsDir() && !target.Info.Mode().IsRegular():
		return fmt.Errorf("%s is no file or folder", target.Path)
	case p.Sensitive(target.Path), slices.ContainsFunc(s.Project.Dirs.Own(), func(own string) bool { return hostfs.Within(own, target.Path) }):
		return fmt.Errorf("%s is hidden on purpose, or holds something that is", target.Path)
	case covered >= 0:
		return fmt.Errorf("%s would cover the box's %s; name a folder inside it", target.Path, p.Mounts[covered].Path)
	}
	return nil
}
