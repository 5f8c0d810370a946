package runlog

import (
	"os"
	"reflect"
	"testing"
)

func TestEventsOfEarlierReleasesGetTheirFields(t *testing.T) {
	const liveDenial = "a.test is denied by `boxenv net`"
	const savedDenial = "a.test:443 is denied by net.deny in .boxenv.toml"

	for line, want := range map[string]Event{
		`{"event":"refused","reason":"` + liveDenial + `"}`: {
			Kind: Refused, Reason: liveDenial, DenyRule: "a.test", DenyIsLive: true,
		},
		`{"event":"refused","reason":"` + savedDenial + `"}`: {
			Kind: Refused, Reason: savedDenial, DenyRule: "a.test:443",
		},
		`{"event":"refused","reason":"it is not on the allowlist"}`: {
			Kind: Refused, Reason: "it is not on the allowlist",
		},
		`{"event":"granted","subject":"host a.test"}`: {Kind: Granted, Subject: "host a.test", AskedHost: "a.test"},
		`{"event":"denied","subject":"host a.test"}`:  {Kind: Denied, Subject: "host a.test", AskedHost: "a.test"},
		`{"event":"denied","subject":"port 80"}`:      {Kind: Denied, Subject: "port 80"},
		`{"event":"rule","reason":"allow"}`:           {Kind: Ruled, Reason: "allow", Allows: true},
		`{"event":"rule","reason":"deny"}`:            {Kind: Ruled, Reason: "deny"},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(runFile(dir, "old"), []byte(line+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}

		var got Event
		if _, err := Read(dir, "old", 0, func(e Event) { got = e }); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s reads as %+v", line, got)
		}
	}
}
