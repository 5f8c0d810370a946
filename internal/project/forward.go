package project

// Away is ForMachine, until its last callers have gone.
func (p Project) Away() Project { return p.ForMachine() }

// IsAway is IsForMachine.
func (p Project) IsAway() bool { return p.IsForMachine() }
