package session

import (
	"fmt"

	"boxenv/internal/plan"
)

// missedDescriptors returns those that the command's arguments name, and that it will not get.
func (r *run) missedDescriptors() (gaps []plan.Gap) {
	for _, fd := range r.nonPipes {
		gaps = append(gaps, plan.Gap{
			Fact: fmt.Sprintf("descriptor %d is no pipe, so it stays out of the box", fd), Fix: "pass its content as <(cat FILE)", Repeat: true,
		})
	}
	return gaps
}
