package session

import (
	"boxenv/envrc"
	"boxenv/internal/project"
)

// checkMoved says if the project seems to have been renamed. It is an error if its move is not finished.
func (s *Session) checkMoved(notFound error) error {
	p := s.Project
	if notFound != nil { // Without a git folder of its own, only the block shows where it is.
		if p, _ = project.ToMove(p.Dirs, s.Host.Dir); p.Root == "" || !envrc.HasBlock(p.Root) {
			return nil
		}
	}
	if err := p.CheckMove(""); err != nil {
		return err
	}
	if from := p.MovedFrom(); from != "" {
		s.Say("this project seems to have moved from " + from + ", and what is kept for it has not")
		s.Hint("run " + project.MoveCommand(from))
	}
	return nil
}
