package session

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"boxenv/internal/gate"
	"boxenv/internal/plan"
	"boxenv/internal/wall"
	"boxenv/internal/workspace/git/gitconfig"
	"boxenv/internal/workspace/gitfs"
	"boxenv/internal/workspace/gitfs/gitrules"
)

// Weakness is a way in which git's filter falls short for a run: it is missing or slow, or a setting leads past it.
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

// chooseFilter decides how git's controls are kept from a run that can write them, now or once the user allows it.
func (r *run) chooseFilter() {
	for _, t := range r.trees() {
		if t.facts.Layout.Dir != "" && (r.decision.Access == gate.Write || r.decision.Access == gate.ReadOnly) && gitfs.Unavailable() == nil {
			t.filter = r.filterRules(t)
		}
	}
}

func (r *run) weaker() (all []Weakness) {
	for _, t := range r.trees() {
		for _, weakness := range r.weakerIn(t) {
			if !slices.Contains(all, weakness) {
				all = append(all, weakness)
			}
		}
	}
	return all
}

func (r *run) weakerIn(t *tree) (all []Weakness) {
	if t.facts.Layout.Dir == "" {
		return nil
	}
	for _, key := range t.facts.ExposedStatusCommands(r.Project.Dirs.Home) {
		all = append(all, Weakness{
			key + " can run a box's code", "your own `git status` runs " + key + ", which loads code from the project, where a box can write it",
			"name a program that is installed outside the project, and give Python -I, as in `python3 -I -m nbstripout`",
		})
	}
	rules := t.filter
	if rules == nil {
		switch err := gitfs.Unavailable(); {
		case err != nil && r.Policy.GitReadOnly && len(t.scope.Controls.TrackedHooks) == 0:
			return all
		case err != nil:
			return append(all, NoFilter(err))
		}
		rules = r.filterRules(t) // The gate is closed.
	}
	whole, where := "the whole project", ""
	if name := strings.TrimSuffix(t.prefix, "/"); name != "" {
		whole, where = "all of "+name, " in "+name
	}
	slow := func(cause, fix string) {
		all = append(all, Weakness{"slow files: " + cause, whole + " goes through git's filter, which is slow, because " + cause, fix})
	}
	if rules.Sparse() {
		slow("the index"+where+" is sparse", "run `git sparse-checkout reapply --no-sparse-index`"+where)
	}
	for _, path := range rules.Wide {
		slow(r.Name(path)+" is absent or a link", "create it, as a real file or folder")
	}
	return all
}

func (r *run) filterRules(t *tree) *gitrules.Rules {
	rules := gitrules.New(r.Host.Tree, t.facts, t.scope.Controls)
	return &rules
}

// enclose finishes the box, for which the journal has to be open.
func (r *run) enclose(context.Context) error { return r.box.Enclose(r.filterFor(r.plan)) }

func (r *run) filterFor(p plan.Plan) wall.Filter {
	if len(p.Filtered) == 0 {
		return nil
	}
	var filters gitfs.Filters
	for _, t := range r.trees() {
		if t.filter == nil {
			continue
		}
		rules := *t.filter
		rules.Private, rules.ViewOfHidden = t.scope.Private, r.filteredCover
		rules.Known = gitconfig.KnownIn(r.Project.State())
		for _, mount := range p.InFilter {
			if mount.Access() == plan.Hidden {
				rules.Hidden = append(rules.Hidden, mount.Path)
			} else if mount.Kind == plan.HostReadOnly {
				rules.Fixed = append(rules.Fixed, mount.Path)
			}
		}
		filters = append(filters, t.journal.Filter(rules))
	}
	return filters
}
