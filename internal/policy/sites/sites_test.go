package sites

import "testing"

func TestSitesAreChecked(t *testing.T) {
	if err := builtIn().Check(); err != nil {
		t.Error(err)
	}
	for _, sites := range []Sites{
		{Names: []string{""}},
		{Names: []string{"/etc"}},
		{Names: []string{"../x"}},
		{Names: []string{"a["}},
		{Names: []string{".tool/"}},
		{Names: []string{" .tool"}},
		{Readings: []Reading{{When: "("}}},
		{Readings: []Reading{{Files: []string{"["}}}},
	} {
		if sites.Check() == nil {
			t.Errorf("%+v is accepted", sites)
		}
	}
}
