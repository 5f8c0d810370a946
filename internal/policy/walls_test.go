package policy

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestWhatAWallCanHonour(t *testing.T) {
	const lab = "machines.lab.connect = ['ssh', 'lab']\n"
	const bare = "machines.lab = {connect = ['ssh'], box = false}\n"

	for _, c := range []struct{ user, project, on, want string }{
		{"share = ['gpu']\npackages.confine = true", "", "", "<nil>"},
		{"wall = 'gvisor'\nlimits.memory = '1G'", "", "", "<nil>"},
		{"wall = ' GVisor '\nshare = ['gpu']", "wall = 'bubblewrap'", "", "cannot hold under gVisor"},
		{"limits.processes = 99", "wall = 'gvisor'", "", "limits.processes cannot hold"},
		{"wall = 'kvm'", "", "", "use bubblewrap or gvisor"},
		{lab + "limits.processes = 99\nnet.mode = 'none'", "", "lab", "<nil>"},
		{lab, "", "other", `called "other"`},
		{"", lab, "lab", "only your own config"},
		{lab, "wall = 'gvisor'", "lab", "cannot hold on lab"},
		{lab + "home = 'shared'", "", "lab", "cannot hold on lab"},
		{lab + "programs.a = {}", "", "lab", "programs.a in user cannot hold"},
		{bare, "", "lab", "<nil>"},
		{bare, "net.mode = 'public'", "lab", "network public cannot hold"},
		{bare + "limits.memory = '1G'", "", "lab", "limits.memory cannot hold"},
		{"machines.lab.connect = ['ssh lab']", "", "", "one by one"},
		{"machines.'a b'.connect = ['ssh']", "", "", "a machine's name"},
		{lab + "machines.lab.limit = 'much'", "", "", "takes a size"},
	} {
		p := Default()
		p.On = c.on
		userErr := p.apply(userConfig(c.user))
		projectErr := p.apply(projectConfig(c.project))

		if got := fmt.Sprint(errors.Join(userErr, projectErr, p.CheckWall())); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
