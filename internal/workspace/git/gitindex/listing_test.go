package gitindex

import (
	"slices"
	"testing"
)

func FuzzIndex(f *testing.F) {
	f.Add("H 100644 ce013625030ba8dba906f756967f9e9ca394464a 0\ta b\x00Si120000 ce01 2\tc\td\x00")
	f.Fuzz(func(t *testing.T, listing string) {
		index, err := ParseListing(listing)
		if err != nil {
			return
		}
		data, err := index.GobEncode()
		if err != nil {
			t.Fatal(err)
		}

		var again Index
		if err := again.GobDecode(data); err != nil || !slices.Equal(index, again) {
			t.Errorf("%v came back as %v: %v", index, again, err)
		}
	})
}
