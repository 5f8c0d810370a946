package bubblewrap

import (
	"testing"

	"golang.org/x/sys/unix"

	"boxenv/bwrap"
)

func TestAnOpenBoxGivesNoWayToChangeTheHostsNetwork(t *testing.T) {
	open := emptyBox{spec: bwrap.Spec{Network: true}}
	for _, protocol := range []int{unix.NETLINK_ROUTE, unix.NETLINK_NETFILTER} {
		if _, err := open.Socket(unix.AF_NETLINK, unix.SOCK_RAW, protocol); err == nil {
			t.Errorf("it gave a socket for protocol %d", protocol)
		}
	}
}
