package gitindex

import (
	"errors"
	"strings"
)

// GobEncode writes the index as `git ls-files -z -v --stage` does, with an i for an entry that is only intended.
func (index Index) GobEncode() ([]byte, error) {
	data := make([]byte, 0, len(index)*96)
	for _, e := range index {
		intent := byte(' ')
		if e.Intent {
			intent = 'i'
		}
		data = append(append(append(data, e.Tag, intent), e.Mode...), ' ')
		data = append(append(append(append(data, e.Hash...), ' ', e.Stage, '\t'), e.Path...), 0)
	}
	return data, nil
}

// GobDecode undoes GobEncode.
func (index *Index) GobDecode(data []byte) (err error) {
	*index, err = ParseIndex(string(data))
	return err
}

func ParseIndex(text string) (Index, error) {
	all := make(Index, 0, strings.Count(text, "\x00"))
	for text != "" {
		var record string
		record, text, _ = strings.Cut(text, "\x00")
		head, path, ok := strings.Cut(record, "\t")
		if !ok || len(head) < len("H 100644 x 0") {
			return nil, errors.New("git ls-files printed a record of an unknown shape")
		}
		all = append(all, Entry{Tag: head[0], Intent: head[1] == 'i', Stage: head[len(head)-1], Mode: head[2:8], Hash: head[9 : len(head)-2], Path: path})
	}
	return all, nil
}
