package guest

import (
	"slices"
	"strings"
	"testing"
)

func TestNamedDescriptors(t *testing.T) {
	for command, want := range map[string][]int{
		"diff /dev/fd/63 /dev/fd/62":                      {62, 63},
		"claude --mcp-config=/proc/self/fd/11":            {11},
		"curl -d @/dev/fd/5,/dev/fd/6 /dev/fd/5":          {5, 6},
		"cat /dev/fd/0 /dev/fd/2 /dev/fd/ /dev/fd/x 7":    nil,
		"cat /dev/fd/-4 /dev/fd/4294967299 /proc/12/fd/9": nil,
	} {
		if got := namedDescriptors(strings.Fields(command)); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", command, got, want)
		}
	}
}

func TestControlsJobs(t *testing.T) {
	for command, want := range map[string]bool{
		"sh":                      true,
		"/bin/dash -l":            true,
		"sh -i -c true":           true,
		"sh -lic true":            true,
		"sh -mc true":             true,
		"busybox ash":             true,
		"sh -s one two":           true,
		"sh -o vi":                true,
		"sh -o errexit -i script": true,

		"sh -c true":             false,
		"sh -ec true -i":         false,
		"sh script -i":           false,
		"sh -- script":           false,
		"sh +m script":           false,
		"sh -o noclobber script": false,
		"sh --posix script":      false,
		"bash -i":                false,
		"ssh -i key":             false,
		"busybox":                false,
	} {
		if got := ControlsJobs(strings.Fields(command)); got != want {
			t.Errorf("%s: got %v", command, got)
		}
	}
}
