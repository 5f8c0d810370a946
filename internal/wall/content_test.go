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
