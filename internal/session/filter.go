package session

import (
	"context"
	"errors"
	"io/fs"

	"boxenv/internal/gate"
	"boxenv/internal/plan"
	"boxenv/internal/workspace/gitfs"
)

// Weakness is a part of git's controls that a run can only watch.
type Weakness struct{ Short, Long, Fix string }

// NoFilter describes a machine on which gitfs.Unavailable has returned err.
func NoFilter(err error) Weakness {
	w := Weakness{
		Short: ".git only watched: no " + gitfs.Device,
		Long: "git's controls are watched and not filtered (" + err.Error() + "), so a box can get code run in the moment " +
			"before the guard acts, and cannot write git's config",
		Fix: "as root, run `chmod 666 " + gitfs.Device + "`, as distributions do",
	}
	if !errors.Is(err, fs.ErrPermission) {
		w.Fix = "as root, run `modprobe fuse`; in Docker, start the container with `--device " + gitfs.Device + "`"
	}
	return w
}

// chooseFilter decides how git's controls are kept from a run that can write them.
func (r *run) chooseFilter() {
	if r.facts.Layout.Dir == "" {
		return
	}
	if r.noFilter = gitfs.Unavailable(); r.noFilter == nil && r.decision.Access == gate.Write {
		rules := gitfs.NewRules(r.Host.Tree, r.facts, r.scope.Controls)
		r.filter = &rules
	}
}

func (r *run) weaker() (all []Weakness) {
	if r.noFilter != nil && (!r.Policy.GitReadOnly || len(r.scope.Controls.TrackedHooks) > 0) {
		return []Weakness{NoFilter(r.noFilter)}
	}
	if r.filter == nil {
		return nil
	}
	if r.filter.Sparse() {
		all = append(all, Weakness{
			"sparse index only watched", "a box can add a nested repository to a sparse index unseen, and get code run in the moment before the guard acts",
			"run `git sparse-checkout reapply --no-sparse-index`",
		})
	}
	for _, path := range r.filter.Watched {
		name := r.Project.Relative(path)
		all = append(all, Weakness{
			name + " only watched",
			"git would run things from " + name + ", which is absent or a link, so a box can get code run in the moment before the guard acts",
			"create it, as a real file or folder",
		})
	}
	return all
}

// enclose finishes the box, for which the journal has to be open.
func (r *run) enclose(context.Context) error {
	if len(r.plan.Filtered) == 0 {
		return r.box.Enclose(nil)
	}
	rules := *r.filter
	rules.Private = r.Project.Dirs.Own()
	for _, mount := range r.plan.InFilter {
		if mount.Access() == plan.Hidden {
			rules.Hidden = append(rules.Hidden, mount.Path)
		} else if mount.Kind == plan.HostReadOnly {
			rules.Fixed = append(rules.Fixed, mount.Path)
		}
	}
	return r.box.Enclose(r.journal.Filter(rules))
}
