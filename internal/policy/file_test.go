package policy

import (
	"fmt"
	"strings"
	"testing"
)

func applied(t *testing.T, contents ...string) (Policy, error) {
	t.Helper()
	p := Default()
	for _, content := range contents {
		if err := p.apply(content, "config"); err != nil {
			return p, err
		}
	}
	return p, nil
}

func TestLaterValuesWinAndListsAddUp(t *testing.T) {
	p, err := applied(t,
		"home = 'shared'\nnet.mode = 'none'\nfiles.hide = ['a']\ngate.verify = 'remote'",
		"home = 'Project'\nagents = ['aider']\nshare = []\nfiles.hide = ['b']\n[limits]")
	if err != nil || p.SharedHome || p.Net != NetNone || !p.AskRemote || len(p.Hide) != 2 || strings.Join(p.Agents, ",") != "aider" {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for content, want := range map[string]string{
		"\n[nett]\nmode = 'none'":      "line 2: there is no setting called nett",
		"[net]\n\nmood = 'none'":       "line 3: there is no setting called net.mood",
		"[limits]\nmemory = '1'":       "limits.memory takes a size",
		"\nagents = 'claude'":          "line 2: this setting does not take a string",
		"home =\u00a0'shared'":         "line 1: it holds a non-breaking space",
		"env.set = { A = SECRET }":     "line 1",
		"net.mode = 'closed'":          `net.mode cannot be "closed"; use open, public, allowlist or none`,
		"net.mode = ''":                `net.mode cannot be ""`,
		"net.deny = ['exa mple.com']":  "is not a host",
		"net.allow = ['@nothing']":     "there is no preset called @nothing",
		"net.host_ports = [0]":         "a port is a number",
		"share = ['dockers']":          "share cannot hold",
		"agents = ['../x']":            "not the name of a command",
		"agents = ['git']":             "has to run on the host",
		"env.pass = ['TOKEN=SECRET']":  "not the name of a variable",
		"files.hide = [' secret.txt']": "padded with spaces",
	} {
		_, err := applied(t, content)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestAnOutsizedConfigGetsAShortRefusal(t *testing.T) {
	many := func(format string, count int) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	long := strings.Repeat("x", 800_000)
	for name, test := range map[string]struct{ content, want string }{
		"many keys":         {many("k%d=1\n", 80_000), "line 2001: a config takes at most 2,000 keys"},
		"many tables":       {many("[t%d]\n", 80_000), "at most 2,000 keys"},
		"one inline table":  {"env.set = {" + many("k%d='',", 80_000) + "z=''}", "at most 2,000 keys"},
		"one dotted key":    {many("k%d.", 80_000) + "z=1", "at most 2,000 keys"},
		"one long key":      {long + "=1", "of 256 bytes each"},
		"one long value":    {"home='" + long + "'", "use project or shared"},
		"many wrong values": {"share=[" + many("'s%d',", 80_000) + "]", "share cannot hold"},
		"just within":       {"[env.set]\n" + many("K%d=''\n", 1998), ""},
	} {
		p := Default()
		err := p.apply(test.content, "config")
		if got := fmt.Sprint(err); (err == nil) != (test.want == "") || !strings.Contains(got, test.want) || len(got) > 700 {
			t.Errorf("%s: got %.800s", name, got)
		}
	}
}
