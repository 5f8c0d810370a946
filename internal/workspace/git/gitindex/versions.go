package gitindex

// IsFile reports a file or a link.
func (e Entry) IsFile() bool {
	return e.Mode == ModeFile || e.Mode == ModeProgram || e.Mode == ModeSymlink
}
