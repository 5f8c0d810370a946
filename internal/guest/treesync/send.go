package treesync

import (
	"bytes"
	"encoding/binary"
	"maps"
	"path/filepath"
	"slices"
)

// What the remote side says before the files go out is kept in memory, so it has a budget. These are in bytes.
const (
	// digestsBudget is the budget for its digests.
	digestsBudget = 64 << 20
	// digestCost is what each digest takes in memory, besides its own size.
	digestCost = 64
	// wantBudget is added to the budget for each file that it could ask for.
	wantBudget = 1024
)

// Send makes the remote side's trees like these. It sends only what differs. Its other end is Copy.Receive.
func (trees Trees) Send(w *Wire) error {
	offered, err := trees.offer()
	if err != nil {
		return err
	}

	w.budget = digestsBudget
	differing, err := differingFolders(w, offered)
	if err != nil {
		return err
	}
	if err := listFolders(w, offered, differing); err != nil {
		return err
	}

	w.budget += int64(len(offered)) * wantBudget
	wants, err := readWants(w, offered)
	if err != nil {
		return err
	}
	return trees.sendWanted(w, offered, wants)
}

// offer lists all that the remote side may have, each with its token.
func (trees Trees) offer() (entries, error) {
	offered := entries{}
	for _, tree := range trees {
		keep := func(path string) bool { return slices.Contains(tree.Keep, path) }
		s := scanner{tree: tree, found: offered, keep: keep}
		if err := s.scan(); err != nil {
			return nil, err
		}
	}

	for key, e := range offered {
		e.Token = trees.tokenOf(key, e)
		offered[key] = e
	}
	return offered, nil
}

func (trees Trees) tokenOf(key string, e entry) uint64 {
	if !trees.isOneWay(key) {
		return e.Stamp
	}

	// Most config files are written anew for each run, so their stamps say nothing.
	hash := hashOf(trees.pathOf(key), e.Mode)
	if hash == nil {
		return 0
	}
	return binary.BigEndian.Uint64(hash)
}

// differingFolders reads the remote side's digests. It returns the folders that differ there, or that only one side
// has, with each folder before those in it.
func differingFolders(w *Wire, offered entries) ([]string, error) {
	difference := offered.digests()
	err := w.readTurn(digestCost, func(r record) error {
		difference[r.Key] -= r.Token
		if difference[r.Key] == 0 {
			delete(difference, r.Key)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(difference)), nil
}

// listFolders is the turn that sends the entries of folders.
func listFolders(w *Wire, offered entries, folders []string) error {
	keysIn := map[string][]string{}
	for key := range offered {
		dir := filepath.Dir(key)
		keysIn[dir] = append(keysIn[dir], key)
	}

	for _, dir := range folders {
		w.send(record{Kind: kindFolder, Key: dir})
		for _, key := range keysIn[dir] {
			e := offered[key]
			w.send(record{Kind: kindEntry, Key: filepath.Base(key), Mode: e.Mode, Token: e.Token})
		}
	}
	return w.EndTurn()
}

// readWants returns the keys that the remote side asks for, each with the hash of what it has in that place.
// It gets nothing that is ignored or skipped, whatever it asks for.
func readWants(w *Wire, offered entries) (map[string][]byte, error) {
	wants := map[string][]byte{}
	err := w.readTurn(0, func(r record) error {
		if _, ok := offered[r.Key]; !ok {
			return errUnexpected
		}
		wants[r.Key] = r.Data
		return nil
	})
	return wants, err
}

// sendWanted is the turn that sends the wanted files, apart from those that the remote side turns out to have.
func (trees Trees) sendWanted(w *Wire, offered entries, wants map[string][]byte) error {
	for _, key := range slices.Sorted(maps.Keys(wants)) {
		path := trees.pathOf(key)
		mode := offered[key].Mode

		if theirs := wants[key]; theirs != nil && bytes.Equal(theirs, hashOf(path, mode)) {
			w.send(record{Kind: kindSame, Key: key, Mode: mode})
			continue
		}
		if err := w.sendFile(key, mode, path); err != nil {
			return err
		}
	}
	return w.EndTurn()
}
