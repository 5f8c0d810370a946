package gitindex

import (
	"errors"
	"strings"
)

// A listing is what `git ls-files -z -v --stage` prints. Each entry is "TAG MODE HASH STAGE", a tab, its path and a
// zero byte.
//
// An Index is also stored as a listing, with intentMark in place of the first space for an entry that is only intended.
// A repository can have 100,000 files, and gob needs five times as long for that many separate strings.

const intentMark = 'i'

// ParseListing reads a listing.
func ParseListing(listing string) (Index, error) {
	const (
		shortestHead = len("H 100644 x 0")
		modeStart    = len("H ")
		modeEnd      = len("H 100644")
	)

	index := make(Index, 0, strings.Count(listing, "\x00"))
	for listing != "" {
		record, rest, _ := strings.Cut(listing, "\x00")
		listing = rest

		head, path, ok := strings.Cut(record, "\t")
		if !ok || len(head) < shortestHead {
			return nil, errors.New("git ls-files printed a record of an unknown shape")
		}
		stageAt := len(head) - 1
		index = append(index, Entry{
			Tag:    head[0],
			Intent: head[1] == intentMark,
			Mode:   head[modeStart:modeEnd],
			Hash:   head[modeEnd+1 : stageAt-1],
			Stage:  head[stageAt],
			Path:   path,
		})
	}
	return index, nil
}

// GobEncode returns the index as a listing.
func (index Index) GobEncode() ([]byte, error) {
	const usualEntry = 96

	data := make([]byte, 0, len(index)*usualEntry)
	for _, entry := range index {
		intent := byte(' ')
		if entry.Intent {
			intent = intentMark
		}
		data = append(data, entry.Tag, intent)
		data = append(data, entry.Mode...)
		data = append(data, ' ')
		data = append(data, entry.Hash...)
		data = append(data, ' ', entry.Stage, '\t')
		data = append(data, entry.Path...)
		data = append(data, 0)
	}
	return data, nil
}

// GobDecode undoes GobEncode.
func (index *Index) GobDecode(data []byte) error {
	parsed, err := ParseListing(string(data))
	if err != nil {
		return err
	}
	*index = parsed
	return nil
}
