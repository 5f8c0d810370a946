package secrets

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"boxenv/hooks"
	"boxenv/internal/network/netrule"
	"boxenv/internal/plan"
)

const (
	plainValue  = "a-plain-value-0123456789"
	sealedValue = "a-sealed-value-0123456789"
)

// twoKeys returns a plain key and a sealed one, and a plan that asks for both as variables and in files.
func twoKeys() (Keys, plan.Plan) {
	all := Keys{
		"PLAIN":  {Value: plainValue},
		"SEALED": {Value: sealedValue, Hosts: []string{"api.example.com"}},
	}
	p := plan.Plan{
		Env: map[string]plan.Var{"PLAIN": {Key: "PLAIN"}, "SEALED": {Key: "SEALED"}},
		Mounts: []plan.Mount{
			{Path: "/login.json", Key: "SEALED", KeyField: "token"},
			{Path: plan.Secrets},
		},
	}
	p.Net.Seals = map[string][]netrule.Rule{"SEALED": nil}
	return all, p
}

func TestOnlyTheProxyGetsASealedValue(t *testing.T) {
	all, p := twoKeys()
	box, seals := Split(all, plan.Inputs{}, p)
	if len(seals) != 1 || seals[0].Value != sealedValue {
		t.Fatalf("the proxy gets %d seals, or another value", len(seals))
	}
	placeholder := seals[0].Placeholder
	if placeholder == "" || strings.Contains(placeholder, sealedValue) {
		t.Fatalf("the placeholder is %q", placeholder)
	}

	env := box.Environment(p, "", nil)
	if want := []string{"PLAIN=" + plainValue, "SEALED=" + placeholder}; !slices.Equal(env, want) {
		t.Errorf("the variables are %q", env)
	}
	if got := box.Placeholders(); !maps.Equal(got, map[string]string{"SEALED": placeholder}) {
		t.Errorf("the placeholders are %q", got)
	}

	filled, err := box.FillFiles(p, nil)
	if err != nil {
		t.Fatal(err)
	}
	if login := string(filled.Mounts[0].Data); login != `{"token":"`+placeholder+`"}` {
		t.Errorf("the login file has %s", login)
	}
}

func TestTheHooksInABoxKnowOnlyThePlainKeys(t *testing.T) {
	all, p := twoKeys()
	box, _ := Split(all, plan.Inputs{}, p)
	filled, err := box.FillFiles(p, nil)
	if err != nil {
		t.Fatal(err)
	}

	want, err := json.Marshal(hooks.Secrets(map[string]string{"PLAIN": plainValue}))
	if err != nil {
		t.Fatal(err)
	}
	if got := filled.Mounts[1].Data; string(got) != string(want) {
		t.Errorf("the hooks get %s", got)
	}
	if p.Mounts[1].Data != nil {
		t.Error("the plan itself has been given a secret")
	}
}
