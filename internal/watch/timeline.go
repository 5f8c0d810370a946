package watch

import (
	"slices"
	"strings"

	"boxenv/internal/guest/hostcall"
	"boxenv/internal/network/netrule"
	"boxenv/internal/network/proxy"
	"boxenv/internal/runlog"
)

// What is kept of a run's connections.
const (
	maxHosts = 100
	maxMarks = 200 // of each host
)

// timeline is a run's connections, by host.
type timeline []host

type host struct {
	Last     runlog.Event `json:"last"` // its latest verdict
	Remedy   remedy       `json:"remedy"`
	Count    int          `json:"count"`
	Sent     int64        `json:"sent"`
	Received int64        `json:"received"`
	Marks    []mark       `json:"marks"`
}

// mark is a verdict on a timeline. Those of one second and kind are one.
type mark struct {
	Second int64       `json:"second"`
	Kind   runlog.Kind `json:"kind"`
}

// remedy is what `net allow` would need, to let a refused host through.
type remedy struct {
	Rule string `json:"rule"` // empty if there is nothing to offer
	Live bool   `json:"live"` // it works in the run itself, and not only in later ones
}

// remedyFor offers to take back a denial only if that is of this one host: allowing a wider rule would grant far more.
func remedyFor(e runlog.Event) remedy {
	if e.Kind != runlog.Refused {
		return remedy{}
	}
	if e.Fix != "" {
		return remedy{e.Fix, true}
	}
	rule, origin, _ := strings.Cut(e.Reason, " is denied by ")
	if target, err := netrule.ParseTarget(e.Host); err == nil && (rule == target.Host() || rule == target.String()) {
		return remedy{rule, origin == proxy.Live}
	}
	return remedy{}
}

func (t *timeline) add(e runlog.Event) {
	asked, isHost := strings.CutPrefix(e.Subject, string(hostcall.Host)+" ")
	at := slices.IndexFunc(*t, func(h host) bool { return h.Last.Host == e.Host || isHost && h.Last.Host == asked })
	switch e.Kind { //nolint:exhaustive // The rest are about no host.
	case runlog.Asked, runlog.Allowed, runlog.Refused, runlog.Failed:
		if at < 0 {
			at = t.newRow()
		}
		if (*t)[at].judge(e); e.Kind != runlog.Asked {
			(*t)[at].Count++
		}
	case runlog.Granted, runlog.Denied: // No connection need follow a request.
		if at >= 0 {
			(*t)[at].answer(e)
		}
	case runlog.Closed:
		if at >= 0 {
			(*t)[at].Sent, (*t)[at].Received = (*t)[at].Sent+e.Sent, (*t)[at].Received+e.Received
		}
	case runlog.Ruled:
		for i, h := range *t {
			if e.Reason == "allow" && h.Remedy == (remedy{e.Host, true}) {
				(*t)[i].Last.Kind, (*t)[i].Last.Reason, (*t)[i].Remedy = runlog.Allowed, "you have allowed it since", remedy{}
			}
		}
	}
}

// newRow makes room by dropping the host that has been quiet for longest.
func (t *timeline) newRow() int {
	if len(*t) == maxHosts {
		quietest := slices.MinFunc(*t, func(a, b host) int { return a.Last.Time.Compare(b.Last.Time) }).Last.Host
		*t = slices.DeleteFunc(*t, func(h host) bool { return h.Last.Host == quietest })
	}
	*t = append(*t, host{})
	return len(*t) - 1
}

func (h *host) answer(e runlog.Event) {
	verdict := h.Last
	if verdict.Time, verdict.Kind, verdict.Reason = e.Time, runlog.Refused, e.Reason; e.Kind == runlog.Granted {
		verdict.Kind, verdict.Reason = runlog.Allowed, "you have allowed it"
	}
	h.judge(verdict)
}

func (h *host) judge(e runlog.Event) {
	h.Last, h.Remedy = e, remedyFor(e)
	if m := (mark{e.Time.Unix(), e.Kind}); len(h.Marks) == 0 || h.Marks[len(h.Marks)-1] != m {
		h.Marks = append(h.Marks[max(0, len(h.Marks)-maxMarks+1):], m)
	}
}
