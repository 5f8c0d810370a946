package guest

import (
	"os"
	"reflect"
	"syscall"
	"testing"
)

func TestFrozenTellsAStopFromAnEnd(t *testing.T) {
	const stop = byte(syscall.SIGTSTP)
	for name, c := range map[string]struct {
		said   []byte
		by     syscall.Signal
		status *int
	}{
		"a stop":                      {[]byte{stirred, stop}, syscall.SIGTSTP, nil},
		"an exit with no word":        {nil, 0, nil},
		"success":                     {[]byte{stirred, emptied, 0}, 0, new(0)},
		"a status that names a stop":  {[]byte{emptied, stop}, 0, new(int(stop))},
		"the highest status":          {[]byte{emptied, 255}, 0, new(255)},
		"an exit in the last message": {[]byte{emptied}, 0, nil},
	} {
		host, box, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := box.Write(c.said); err != nil {
			t.Fatal(err)
		}
		box.Close()
		if by, status := Frozen(host); by != c.by || !reflect.DeepEqual(status, c.status) {
			t.Errorf("%s: got %v and %v, want %v and %v", name, by, status, c.by, c.status)
		}
		host.Close()
	}
}
