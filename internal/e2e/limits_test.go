package e2e

import (
	"regexp"
	"testing"

	"al.essio.dev/pkg/shellescape"
)

const hogs = `
git init -q app; cd app; mkdir -p ~/.config/boxenv
try() {
	boxenv run -- sh -c 'dd if=/dev/zero of=/dev/null bs=200M count=1; echo "hog: $?"'
	boxenv run -- sh -c 'for i in $(seq 100); do sleep 60 & done; echo "flood: done"' || echo "flood: stopped"
}
try
printf '[limits]\nmemory = "100M"\nprocesses = 50\n' >~/.config/boxenv/config.toml
try
echo "left: $(ls /sys/fs/cgroup/user | grep -c boxenv)"
`

func TestHogsStopAtTheirLimits(t *testing.T) {
	once(t)
	t.Parallel()
	_, output := shell(t, "sh "+kit+"/testdata/vm.sh "+kit+"/tools/kernel "+shellescape.Quote(hogs))
	if !regexp.MustCompile(`(?s)hog: 0.*flood: done.*hog: 137.*reached limits.memory.*reached limits.processes.*flood: stopped.*left: 0`).Match(output) {
		t.Errorf("got:\n%s", output)
	}
}
