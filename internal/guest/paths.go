package guest

import (
	"os"
	"strings"
)

// HostSocket is the socket on which a box calls its run. /dev is the one private folder that no program lists or
// clears.
const HostSocket = "/dev/.boxenv"

// Root returns the folder that contains this box's /run/boxenv. It is empty, except on another machine that runs the
// command without a box. There a folder of the user's stands in for the root.
func Root() string {
	// A program whose path is unknown is not in such a folder.
	self, _ := os.Executable()
	root, found := strings.CutSuffix(self, "/run/boxenv/bin/boxenv")
	if !found {
		return ""
	}
	return root
}

// Socket returns HostSocket, or what takes its place where Root is not empty.
func Socket() string {
	if root := Root(); root != "" {
		return root + "/socket"
	}
	return HostSocket
}
