package wall

import (
	"bytes"
	"testing"
)

func FuzzCookies(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x04host\x00\x017\x00\x03MIT\x00\x02ab"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if kept := cookiesOf(file, "7"); len(kept) > len(file) || !bytes.Equal(cookiesOf(kept, "4711"), kept) {
			t.Errorf("%q became %q", file, kept)
		}
	})
}

func TestOnlyTheCookiesOfOneLocalDisplayAreKept(t *testing.T) {
	const (
		wanted       = "\x01\x00\x00\x04host\x00\x017\x00\x03MIT\x00\x02ab"
		otherDisplay = "\x01\x00\x00\x04host\x00\x018\x00\x03MIT\x00\x02cd"
		otherHost    = "\x00\x00\x00\x04addr\x00\x017\x00\x03MIT\x00\x02ef"
		cutShort     = "\x01\x00\x00\x04host\x00\x017\x00\x03MIT\x00\x02g"
	)

	got := cookiesOf([]byte(otherDisplay+wanted+otherHost+cutShort), "7")
	if want := "\xff\xff\x00\x00\x00\x00\x00\x03MIT\x00\x02ab"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
