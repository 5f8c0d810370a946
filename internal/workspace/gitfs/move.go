package gitfs

import "boxenv/internal/base/hostfs"

// MoveFrom adds the marks of another list, or of this one, under the new paths of their indexes.
// If it is cut short, it can be run again.
func (m Marks) MoveFrom(from Marks, renames hostfs.Renames) error {
	all, err := from.load()
	if err != nil {
		return err
	}
	for index, marks := range all {
		if err := m.add(renames.Apply(index), marks.Format, marks.Links); err != nil {
			return err
		}
	}
	return nil
}
