package netrule

import "slices"

// Narrowing is the part of a box's network that one program's inner box has.
type Narrowing struct {
	Program string
	// Setting is the name of the setting that Allow comes from.
	Setting string
	Allow   []Rule
	// Keys lists the sealed keys that the program may use.
	Keys []string
	// ReadKeys lists the sealed keys that it may use only to read, with GET and HEAD.
	ReadKeys []string
}

// Inner lists the inner boxes around a program, the outermost first. It is empty for the rest of a box.
type Inner []Narrowing

// Refuses returns why one of the inner boxes keeps its programs from a target. What they all allow, the box's own
// rules must allow too.
func (in Inner) Refuses(t Target) (Verdict, bool) {
	for _, box := range in {
		if _, allowed := find(box.Allow, t); !allowed {
			command := "boxenv config add " + box.Setting + " " + t.Host()
			return Verdict{Reason: box.Program + " runs in an inner box, which lacks it until `" + command + "`"}, true
		}
	}
	return Verdict{}, false
}

// MayUse reports whether a sealed key works from within the inner boxes, and whether it works only to read.
func (in Inner) MayUse(key string) (may, onlyToRead bool) {
	for _, box := range in {
		switch {
		case slices.Contains(box.Keys, key):
		case slices.Contains(box.ReadKeys, key):
			onlyToRead = true
		default:
			return false, false
		}
	}
	return true, onlyToRead
}

// HasLoopback reports whether a port of the box's own loopback answers within the inner boxes.
func (in Inner) HasLoopback(port uint16) bool {
	isForPort := func(rule Rule) bool { return rule.LoopbackPort() == port }
	for _, box := range in {
		if !slices.ContainsFunc(box.Allow, isForPort) {
			return false
		}
	}
	return true
}

// JudgeName decides on a name that comes without a port, as in a lookup. The name is as good as its best port.
func (r Rules) JudgeName(name string, in Inner) Verdict {
	// Port 0 stands for all the ports that no rule mentions.
	best := r.judgeWithin(in, Target{Name: name})
	if best.Allowed {
		return best
	}

	rules := slices.Clone(r.Allow)
	for _, box := range in {
		rules = append(rules, box.Allow...)
	}
	for _, rule := range rules {
		t := Target{Name: name, Port: rule.port}
		if rule.port == 0 || !rule.Matches(t) {
			continue
		}
		verdict := r.judgeWithin(in, t)
		if verdict.Allowed {
			return verdict
		}
		if verdict.Unknown {
			best = verdict
		}
	}
	return best
}

func (r Rules) judgeWithin(in Inner, t Target) Verdict {
	if verdict, refused := in.Refuses(t); refused {
		return verdict
	}
	return r.Judge(t)
}
