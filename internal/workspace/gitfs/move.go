package gitfs

import "boxenv/internal/base/hostfs"

// MoveFrom adds the marks of another list, or of this one, for their indexes' new paths.
func (m Marks) MoveFrom(from Marks, renames hostfs.Renames) error {
	all, err := from.load()
	for index, marks := range all {
		if err == nil {
			err = m.add(renames.Apply(index), marks.Format, marks.Links)
		}
	}
	return err
}
