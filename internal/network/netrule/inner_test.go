package netrule

import (
	"strings"
	"testing"
)

func rulesOf(text string) (rules []Rule) {
	for entry := range strings.FieldsSeq(text) {
		rule, _ := Parse(entry, "a test")
		rules = append(rules, rule)
	}
	return rules
}

func TestANameIsAsGoodAsItsBestPort(t *testing.T) {
	for _, c := range []struct {
		mode        Mode
		allow, deny string
		inner       []string
		want        bool
	}{
		{Allowlist, "a.test:5432", "", nil, true},
		{Allowlist, "*.a.test 0.0.0.0/0", "", nil, false},
		{Allowlist, "a.test:1", "a.test:1", nil, false},
		{Allowlist, "a.test", "a.test:1", nil, true},
		{Public, "", "*.test", nil, false},
		{Public, "", "", []string{""}, false},
		{Open, "", "", []string{"a.test:1"}, true},
		{Open, "", "", []string{"a.test:1", "a.test:2"}, false},
		{Allowlist, "a.test:2", "", []string{"a.test:1"}, false},
		{None, "a.test", "", []string{"a.test"}, false},
	} {
		var inner Inner
		for _, allow := range c.inner {
			inner = append(inner, Narrowing{Allow: rulesOf(allow)})
		}
		if got := (Rules{c.mode, rulesOf(c.allow), rulesOf(c.deny)}).JudgeName("a.test",
			inner); got.Allowed != c.want || got.Reason == "" {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestAKeyWorksOnlyIfEveryInnerBoxHasIt(t *testing.T) {
	inner := Inner{{Keys: []string{"A", "B", "C"}}, {Keys: []string{"A", "D"}, ReadKeys: []string{"B"}}}
	for key, want := range map[string][2]bool{"A": {true, false}, "B": {true, true}, "C": {}, "D": {}} {
		if may, onlyToRead := inner.MayUse(key); want != [2]bool{may, onlyToRead} {
			t.Errorf("%s: got %v and %v", key, may, onlyToRead)
		}
	}
}
