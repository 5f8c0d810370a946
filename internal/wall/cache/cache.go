// Package cache keeps the layers that take a box's writes to the host's package caches. A box sees each cache through
// an overlay, so it can use what the host has downloaded and never changes it.
//
// A project has numbered sets of layers, with one layer for each cache in a set. A box writes its layers, so this
// package reads no content there and follows no link. It defends one boundary: the names that a cache omits, such as
// a file of credentials, stay hidden whatever an earlier box has done to the layer.
package cache

import (
	"os"
	"path/filepath"
	"slices"

	"boxenv/internal/plan"
)

// In returns the folder of the layers, given a project's state folder.
func In(state string) string {
	return filepath.Join(state, "caches")
}

func isCache(m plan.Mount) bool {
	return m.Cache != ""
}

func needsLayer(m plan.Mount) bool {
	return isCache(m) && m.Kind == plan.HostLayered
}

// Attach returns mounts with a layer for each cache, from the first set that no other box has. The caller releases
// the claim once the box is gone.
//
// If the layers cannot be made, or mountable says that they would not mount, each cache gets a substitute instead.
func Attach(state string, mounts []plan.Mount, mountable func([]plan.Mount) bool) ([]plan.Mount, Claim, error) {
	if !slices.ContainsFunc(mounts, isCache) {
		return mounts, Claim{}, nil
	}
	set, claim, err := claimFreeSet(In(state))
	if err != nil {
		return nil, Claim{}, err
	}

	mounts = slices.Clone(mounts)
	var overlays []plan.Mount
	for i, m := range mounts {
		if needsLayer(m) {
			mounts[i].Upper = filepath.Join(set, m.Cache)
			mounts[i].Work = filepath.Join(set, m.Cache+"-work")
			overlays = append(overlays, mounts[i])
		}
	}

	// A cache only saves time, so a layer that cannot be made is no reason to refuse the run.
	layersErr := prepareLayers(overlays)
	layersWork := layersErr == nil && len(overlays) > 0 && mountable(overlays)

	kept := make([]plan.Mount, 0, len(mounts))
	for _, m := range mounts {
		if !isCache(m) || needsLayer(m) && layersWork {
			kept = append(kept, m)
			continue
		}
		parent := plan.Plan{Mounts: mounts}.Parent(m)
		kept = append(kept, substitute(m, parent, set)...)
	}
	return kept, claim, nil
}

// substitute returns what a box gets for a cache that has no layer. parent is the mount in which the cache lies.
// Usually that is nothing, and the box fills a cache of its own in its home.
func substitute(m, parent plan.Mount, set string) []plan.Mount {
	// In a read-only folder the box could not do that, so it gets a writable folder of its own there.
	if parent.Kind == plan.HostReadOnly {
		own := filepath.Join(set, m.Cache+"-own")
		if err := os.MkdirAll(own, 0o700); err == nil {
			return []plan.Mount{{Kind: plan.HostWritable, Path: m.Path, Source: own, Rule: m.Rule}}
		}
	}
	if m.Vital {
		return readOnly(m)
	}
	return nil
}

// readOnly returns the mounts that show a cache read-only. It hides only what omittedEntries lists. So a cache that
// can be shown this way must omit only names at its top, and at least one of its patterns must have a wildcard.
func readOnly(m plan.Mount) []plan.Mount {
	mounts := []plan.Mount{{Kind: plan.HostReadOnly, Path: m.Path, Source: m.Source, Rule: m.Rule}}
	for _, entry := range omittedEntries(m) {
		path := filepath.Join(m.Path, entry.Name())
		switch {
		case entry.IsDir():
			mounts = append(mounts, plan.Mount{Kind: plan.HiddenFolder, Path: path, Rule: m.Rule})
		case entry.Type().IsRegular():
			mounts = append(mounts, plan.Mount{Kind: plan.HiddenFile, Path: path, Rule: m.Rule})
		}
	}
	return mounts
}
