package survey

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"boxenv/internal/workspace/gitfs"
	"boxenv/internal/workspace/gitfs/gitrules"
)

// Weakness is a way in which git's filter falls short for a run: it is missing or slow, or a setting leads past it.
type Weakness struct {
	// Short is for the launch line, and Long for `status` and `doctor`.
	Short, Long string
	Fix         string
}

// NoFilter describes a machine on which gitfs.Unavailable has returned err.
func NoFilter(err error) Weakness {
	fix := "as root, run `modprobe fuse`; in Docker, start the container with `--device " + gitfs.Device + "`"
	if errors.Is(err, fs.ErrPermission) {
		fix = "as root, run `chmod 666 " + gitfs.Device + "`, as distributions do"
	}
	return Weakness{
		Short: ".git only watched: no " + gitfs.Device,
		Long: "git's controls are watched and not filtered (" + err.Error() + "), so a box can get code run " +
			"in the moment before the guard acts, and cannot write git's config",
		Fix: fix,
	}
}

// FilterRules returns the rules by which git's filter would serve a tree that is a repository.
func (s Surveyor) FilterRules(t *Tree) *gitrules.Rules {
	rules := gitrules.New(s.Host.Tree, t.Facts, t.Scope.Controls)
	return &rules
}

// Weaknesses returns those of all trees, each once.
func (s Surveyor) Weaknesses(trees Trees) []Weakness {
	var all []Weakness
	for _, t := range trees.All() {
		if t.Facts.Layout.Dir == "" {
			continue
		}
		for _, weakness := range slices.Concat(s.commandWeaknesses(t), s.filterWeaknesses(t)) {
			if !slices.Contains(all, weakness) {
				all = append(all, weakness)
			}
		}
	}
	return all
}

// commandWeaknesses names the user's git settings that run code from the work tree, which no filter can prevent.
func (s Surveyor) commandWeaknesses(t *Tree) []Weakness {
	var all []Weakness
	for _, key := range t.Facts.ExposedStatusCommands(s.Project.Dirs.Home) {
		all = append(all, Weakness{
			Short: key + " can run a box's code",
			Long: "your own `git status` runs " + key +
				", which loads code from the project, where a box can write it",
			Fix: "name a program that is installed outside the project, " +
				"and give Python -I, as in `python3 -I -m nbstripout`",
		})
	}
	return all
}

// filterWeaknesses says that a tree's filter is missing, or slow.
func (s Surveyor) filterWeaknesses(t *Tree) []Weakness {
	if t.Filter != nil {
		return s.slowness(t, t.Filter)
	}

	unavailable := gitfs.Unavailable()
	if unavailable == nil {
		// This run needs no filter, but the user should know how a writable one would fare.
		return s.slowness(t, s.FilterRules(t))
	}
	// A read-only .git needs no filter, unless git takes its hooks from the work tree.
	if s.Policy.GitReadOnly && len(t.Scope.Controls.TrackedHooks) == 0 {
		return nil
	}
	return []Weakness{NoFilter(unavailable)}
}

// slowness gives each reason for which the filter has to serve a whole tree, and not only git's own folders.
func (s Surveyor) slowness(t *Tree, rules *gitrules.Rules) []Weakness {
	whole := "the whole project"
	where := ""
	if name := strings.TrimSuffix(t.Prefix, "/"); name != "" {
		whole = "all of " + name
		where = " in " + name
	}

	var all []Weakness
	if rules.Sparse() {
		fix := "run `git sparse-checkout reapply --no-sparse-index`" + where
		all = append(all, slowFiles(whole, "the index"+where+" is sparse", fix))
	}
	for _, path := range rules.Wide {
		cause := s.printer().Name(path) + " is absent or a link"
		all = append(all, slowFiles(whole, cause, "create it, as a real file or folder"))
	}
	return all
}

func slowFiles(whole, cause, fix string) Weakness {
	return Weakness{
		Short: "slow files: " + cause,
		Long:  whole + " goes through git's filter, which is slow, because " + cause,
		Fix:   fix,
	}
}
