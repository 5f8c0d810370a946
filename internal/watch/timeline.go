package watch

import (
	"slices"

	"boxenv/internal/network/netrule"
	"boxenv/internal/runlog"
)

const (
	// maxHosts is how many hosts of a run are kept.
	maxHosts = 100
	// maxMarks is how many marks of each host are kept.
	maxMarks = 200
)

// timeline is a run's connections, by host.
type timeline []host

// host is one row of a timeline.
type host struct {
	// Last is the latest verdict on the host.
	Last   runlog.Event `json:"last"`
	Remedy remedy       `json:"remedy"`
	// Count is the number of connections, whether they were allowed or not.
	Count    int    `json:"count"`
	Sent     int64  `json:"sent"`
	Received int64  `json:"received"`
	Marks    []mark `json:"marks"`
}

// mark is a verdict on a timeline. Verdicts of one kind in the same second make one mark.
type mark struct {
	Second int64       `json:"second"`
	Kind   runlog.Kind `json:"kind"`
}

// remedy is what `net allow` would need, to let a refused host through.
type remedy struct {
	// Rule is empty if there is nothing to offer.
	Rule string `json:"rule"`
	// Live is set if allowing Rule works in the run itself, and not only in later ones.
	Live bool `json:"live"`
}

// remedyFor returns what the page offers for an event. It is only an offer: the user sees the rule, and the run
// judges it like any other.
func remedyFor(e runlog.Event) remedy {
	if e.Kind != runlog.Refused {
		return remedy{}
	}
	if e.Fix != "" {
		return remedy{Rule: e.Fix, Live: true}
	}

	target, err := netrule.ParseTarget(e.Host)
	if err != nil {
		return remedy{}
	}
	// Taking back a rule for more than this one host would grant far more than the user has in mind.
	if e.DenyRule != target.Host() && e.DenyRule != target.String() {
		return remedy{}
	}
	return remedy{Rule: e.DenyRule, Live: e.DenyIsLive}
}

func (t *timeline) add(e runlog.Event) {
	switch e.Kind { //nolint:exhaustive // The other kinds are about no host.
	case runlog.Asked, runlog.Allowed, runlog.Refused, runlog.Failed:
		t.addVerdict(e)
	case runlog.Granted, runlog.Denied:
		t.addAnswer(e)
	case runlog.Closed:
		if row := t.row(e.Host); row != nil {
			row.Sent += e.Sent
			row.Received += e.Received
		}
	case runlog.Ruled:
		if e.Allows {
			t.markAllowed(e.Host)
		}
	}
}

// row returns the row of a host, or nil.
func (t *timeline) row(name string) *host {
	for i := range *t {
		if row := &(*t)[i]; row.Last.Host == name {
			return row
		}
	}
	return nil
}

func (t *timeline) addVerdict(e runlog.Event) {
	row := t.row(e.Host)
	if row == nil {
		row = t.newRow()
	}
	row.setVerdict(e)
	// A connection that waits is counted once it has its verdict.
	if e.Kind != runlog.Asked {
		row.Count++
	}
}

// newRow adds an empty row. If the timeline is full, it drops the host that has been quiet for longest.
func (t *timeline) newRow() *host {
	if len(*t) == maxHosts {
		quietest := slices.MinFunc(*t, func(a, b host) int { return a.Last.Time.Compare(b.Last.Time) })
		*t = slices.DeleteFunc(*t, func(h host) bool { return h.Last.Host == quietest.Last.Host })
	}
	*t = append(*t, host{})
	return &(*t)[len(*t)-1]
}

// addAnswer takes the user's answer to a request for a host as its verdict, since no connection need follow.
func (t *timeline) addAnswer(e runlog.Event) {
	row := t.row(e.AskedHost)
	if e.AskedHost == "" || row == nil {
		return
	}

	verdict := row.Last
	verdict.Time = e.Time
	if e.Kind == runlog.Granted {
		verdict.Kind = runlog.Allowed
		verdict.Reason = "you have allowed it"
	} else {
		verdict.Kind = runlog.Refused
		verdict.Reason = e.Reason
	}
	row.setVerdict(verdict)
}

// markAllowed updates each refused host for which the page has offered a rule that the user has now allowed.
func (t *timeline) markAllowed(rule string) {
	for i := range *t {
		row := &(*t)[i]
		if row.Remedy.Live && row.Remedy.Rule == rule {
			row.Last.Kind = runlog.Allowed
			row.Last.Reason = "you have allowed it since"
			row.Remedy = remedy{}
		}
	}
}

func (h *host) setVerdict(e runlog.Event) {
	h.Last = e
	h.Remedy = remedyFor(e)

	m := mark{Second: e.Time.Unix(), Kind: e.Kind}
	if len(h.Marks) > 0 && h.Marks[len(h.Marks)-1] == m {
		return
	}
	if len(h.Marks) == maxMarks {
		h.Marks = h.Marks[1:]
	}
	h.Marks = append(h.Marks, m)
}
