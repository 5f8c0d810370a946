package plan

import (
	"fmt"
	"slices"

	"boxenv/bwrap"
	"boxenv/internal/base/hostfs"
	"boxenv/internal/policy"
)

func (b *builder) shown() []string {
	var paths []string
	for _, rule := range b.Policy.Show {
		paths = append(paths, b.canonical(b.Project.Root, rule.Value)...)
	}
	return paths
}

func (b *builder) addUserRules() {
	b.grant(b.Policy.Read, bwrap.ReadOnly)
	b.grant(b.Policy.Write, b.gated())
	b.protectControls()
	for _, rule := range b.Policy.Hide {
		for _, path := range b.canonical(b.Project.Root, rule.Value) {
			b.hides = append(b.hides, hide{path, rule.Origin, true})
		}
	}
}

func (b *builder) grant(rules []policy.Rule, kind bwrap.Kind) {
	for _, rule := range rules {
		paths := b.expand(b.Project.Root, rule.Value)
		if len(paths) == 0 {
			b.fail(fmt.Errorf("%s names %s, which does not exist; create it or remove the entry", rule.Origin, rule.Value))
		}
		for _, path := range paths {
			target, err := b.Host.Tree.Resolve(path)
			if err == nil {
				err = b.checkGrant(target, kind)
			}
			if err != nil {
				b.fail(fmt.Errorf("%s cannot grant %s: %w", rule.Origin, rule.Value, err))
				continue
			}
			b.bind(kind, target, rule.Origin).explicit = true
			if kind == bwrap.ReadOnly {
				b.pinParents(target.Path, b.Project.Root, rule.Origin)
			}
		}
	}
}

func (b *builder) checkGrant(target hostfs.Resolved, kind bwrap.Kind) error {
	for _, link := range target.Links {
		if hostfs.WithinAny(link.Path, b.writable) && !hostfs.WithinAny(target.Path, b.Project.Trees()) {
			return fmt.Errorf("a box could repoint the link %s; name the real path, %s", link.Path, target.Path)
		}
	}
	switch {
	case b.TooWide(target.Path):
		return fmt.Errorf("the box has its own %s; name a folder inside it", target.Path)
	case hostfs.WithinAny(target.Path, b.sealed()):
		return fmt.Errorf("%s gives access to every project's keys", target.Path)
	case kind == bwrap.Writable && slices.ContainsFunc(b.Project.Dirs.Own(), func(own string) bool { return hostfs.Within(own, target.Path) }):
		return fmt.Errorf("%s holds boxenv's own files; name a folder inside it", target.Path)
	}
	return nil
}
