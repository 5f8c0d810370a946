package gate

import (
	"strings"
	"testing"

	"boxenv/internal/workspace/git/gitfacts"
)

func TestOffer(t *testing.T) {
	for name, test := range map[string]struct {
		given          Case
		otherRunWrites bool
		pushes         bool
		advice         string
	}{
		"only a push":     {given: Case{Git: facts(unpushed)}, pushes: true},
		"no upstream":     {given: Case{Git: facts(unpushed, noUpstream)}, pushes: true},
		"a file too":      {given: Case{Git: facts(unpushed, untracked)}},
		"detached":        {given: Case{Git: facts(unpushed, detached)}},
		"a second folder": {given: Case{Git: facts(), Folders: []gitfacts.Facts{facts(unpushed)}}},
		"another run":     {given: Case{Git: facts(unpushed)}, otherRunWrites: true, advice: "another run"},
		"no remote":       {given: Case{Git: facts(unpushed, noRemote)}, advice: "no remote"},
		"no repository":   {given: Case{Git: facts(noRepository)}, advice: "no remote"},
	} {
		got := Offer(test.given, test.otherRunWrites)
		if strings.ContainsRune(got.Keys, Push) != test.pushes || got.Keys[0] != 'r' {
			t.Errorf("%s: the keys are %q", name, got.Keys)
		}
		if !strings.Contains(got.Advice, test.advice) || test.advice == "" && got.Advice != "" {
			t.Errorf("%s: the advice is %q", name, got.Advice)
		}
	}
}
