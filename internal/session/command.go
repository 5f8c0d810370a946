package session

import (
	"fmt"

	"boxenv/internal/guest"
	"boxenv/internal/plan"
)

// takePipes notes the pipes that the command's arguments name, and returns the descriptors that it will miss.
func (r *run) takePipes() (gaps []plan.Gap) {
	var others []int
	r.pipes, others = guest.NamedPipes(r.Command)
	for _, fd := range others {
		gaps = append(gaps, plan.Gap{
			Fact: fmt.Sprintf("descriptor %d is no pipe, so it stays out of the box", fd), Fix: "pass its content as <(cat FILE)", Repeat: true,
		})
	}
	return gaps
}
