package policy

import "testing"

func TestProfilesAreChecked(t *testing.T) {
	p := Default()
	for name, agent := range p.Profiles.Agents {
		if err := p.Profiles.checkAgent(agent); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, agent := range []Agent{
		{Dir: "~/.a", Uses: []Use{{As: "hook", At: []string{"x"}}}}, {Dir: "~/.a", Providers: []Provider{{Gateway: true}}}, {Dir: "~/.a", EnvFile: "../.env"},
	} {
		if p.Profiles.checkAgent(agent) == nil {
			t.Errorf("it accepts %+v", agent)
		}
	}
}
