package policy

import "testing"

func TestProfilesAreChecked(t *testing.T) {
	profiles := Default().Profiles

	for name, agent := range profiles.Agents {
		if err := agent.check(profiles.Network); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}

	for _, agent := range []Agent{
		{Dir: "~/.a", Uses: []Use{{As: "hook", At: []string{"x"}}}},
		{Dir: "~/.a", Providers: []Provider{{Gateway: true}}},
		{Dir: "~/.a", EnvFile: "../.env"},
	} {
		if agent.check(profiles.Network) == nil {
			t.Errorf("it accepts %+v", agent)
		}
	}
}
