package runlog

// Summary is how a run began and ended.
type Summary struct {
	Start   Event  // with the checkpoint and access of a later grant
	Exit    *Event // nil while it runs, or if it was killed
	Refused int
	Held    int
	Undone  bool
}

// Summarise reads a run's log. What cannot be read says nothing.
func Summarise(dir, id string) (s Summary) {
	_, _ = Read(dir, id, 0, func(e Event) {
		switch e.Kind { //nolint:exhaustive // The rest are details.
		case Started:
			s.Start = e
		case Granted:
			if e.Checkpoint != "" {
				s.Start.Checkpoint, s.Start.Access = e.Checkpoint, "writable"
			}
		case Exited:
			s.Exit = &e
		case Refused:
			s.Refused++
		case Held:
			s.Held++
		case Undone, Redone:
			s.Undone = e.Kind == Undone
		}
	})
	return s
}

// Outline returns a run's first event, and whether it may have changed something.
func Outline(dir, id string) (start Event, changed bool) {
	s := Summarise(dir, id)
	if s.Exit != nil {
		return s.Start, s.Exit.Changed != ""
	}
	return s.Start, s.Start.Checkpoint != ""
}
