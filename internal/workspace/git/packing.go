package git

import (
	"errors"
	"strings"
)

// A repository can have 100,000 files and thousands of refs, and a launch stores and loads them.
// As one text each they take a fifth of the time that gob needs for as many strings.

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
	*index, err = parseIndex(string(data))
	return err
}

func parseIndex(text string) (Index, error) {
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

// GobEncode writes each name and value with a zero byte after it.
func (refs Refs) GobEncode() ([]byte, error) {
	data := make([]byte, 0, len(refs)*80)
	for name, value := range refs {
		data = append(append(append(append(data, name...), 0), value...), 0)
	}
	return data, nil
}

// GobDecode undoes GobEncode.
func (refs *Refs) GobDecode(data []byte) error {
	words := records(string(data), "\x00")
	*refs = make(Refs, len(words)/2)
	for i := 1; i < len(words); i += 2 {
		(*refs)[words[i-1]] = words[i]
	}
	return nil
}

// Hashes is a list of objects.
type Hashes []string

// GobEncode writes them with spaces between.
func (h Hashes) GobEncode() ([]byte, error) { return []byte(strings.Join(h, " ")), nil }

// GobDecode undoes GobEncode.
func (h *Hashes) GobDecode(data []byte) error {
	*h = records(string(data), " ")
	return nil
}
