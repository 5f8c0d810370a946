package runlog

import "strings"

// These are the words in which earlier releases stored what now has fields of its own. They describe logs that are
// already written, so they stay as they are when a message changes.
const (
	oldDenialWords   = " is denied by "
	oldLiveOrigin    = "`boxenv net`"
	oldHostRequest   = "host "
	oldAllowingWords = "allow"
)

// migrate fills in the fields that an event of an earlier release lacks, from the words that it has in their place.
func (e *Event) migrate() {
	switch e.Kind { //nolint:exhaustive // The other kinds have gained no field.
	case Refused:
		rule, origin, isDenial := strings.Cut(e.Reason, oldDenialWords)
		if isDenial && e.DenyRule == "" {
			e.DenyRule = rule
			e.DenyIsLive = origin == oldLiveOrigin
		}
	case Granted, Denied:
		host, isForHost := strings.CutPrefix(e.Subject, oldHostRequest)
		if isForHost && e.AskedHost == "" {
			e.AskedHost = host
		}
	case Ruled:
		if e.Reason == oldAllowingWords {
			e.Allows = true
		}
	}
}
