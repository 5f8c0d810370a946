package netrule

import "slices"

// Narrowing is the part of a box's network that a program's inner box has.
type Narrowing struct {
	Program string
	Setting string // that holds Allow
	Allow   []Rule
	Keys    []string // the sealed keys that it may use
	// ReadKeys are those that it may use only to read, with GET and HEAD.
	ReadKeys []string
}

// Inner is the inner boxes around a program, the outermost first. It is empty for the rest of a box.
type Inner []Narrowing

// Refuses returns why one of them keeps its programs from a target. What they allow, the box's rules must allow too.
func (in Inner) Refuses(t Target) (Verdict, bool) {
	for _, n := range in {
		if _, allowed := find(n.Allow, t); !allowed {
			return Verdict{Reason: n.Program + " runs in an inner box, which lacks it until `boxenv config add " + n.Setting + " " + t.Host() + "`"}, true
		}
	}
	return Verdict{}, false
}

// MayUse reports whether a sealed key works from there, and whether only to read.
func (in Inner) MayUse(key string) (may, onlyToRead bool) {
	for _, n := range in {
		if slices.Contains(n.Keys, key) {
			continue
		} else if !slices.Contains(n.ReadKeys, key) {
			return false, false
		}
		onlyToRead = true
	}
	return true, onlyToRead
}

// JudgeName decides on a name that comes without a port: it is as good as its best port.
func (r Rules) JudgeName(name string, in Inner) Verdict {
	rules := append([]Rule{{}}, r.Allow...)
	for _, n := range in {
		rules = append(rules, n.Allow...)
	}
	var best Verdict
	for i, rule := range rules {
		t := Target{Name: name, Port: rule.port}
		if i > 0 && (rule.port == 0 || !rule.Matches(t)) {
			continue
		}
		verdict, refused := in.Refuses(t)
		if !refused {
			verdict = r.Judge(t)
		}
		if verdict.Allowed {
			return verdict
		} else if i == 0 || verdict.Unknown {
			best = verdict
		}
	}
	return best
}

// HasLoopback reports whether a port of the box's own loopback answers there.
func (in Inner) HasLoopback(port uint16) bool {
	return !slices.ContainsFunc(in, func(n Narrowing) bool {
		return !slices.ContainsFunc(n.Allow, func(r Rule) bool { return r.LoopbackPort() == port })
	})
}
