package plan

import "slices"

// Gap is a way in which a box differs from the host, or protects less than it should. It never holds a secret.
// A launch says it the first time, and `status` and `doctor` always do.
type Gap struct {
	Fact, Fix string
	Repeat    bool // every launch says it
}

func (b *builder) gap(g Gap) {
	if !slices.Contains(b.plan.Gaps, g) {
		b.plan.Gaps = append(b.plan.Gaps, g)
	}
}
