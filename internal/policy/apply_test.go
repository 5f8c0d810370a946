package policy

import (
	"fmt"
	"strings"
	"testing"
)

func userConfig(content string) layer { return layer{scope: Global, content: content, name: "user"} }

func projectConfig(content string) layer {
	return layer{scope: Committed, content: content, name: FileName}
}

func applied(t *testing.T, contents ...string) (Policy, error) {
	t.Helper()
	p := Default()
	for _, content := range contents {
		if err := p.apply(userConfig(content)); err != nil {
			return p, err
		}
	}
	return p, nil
}

func TestLaterValuesWinAndListsAddUp(t *testing.T) {
	p, err := applied(t,
		"home = 'shared'\nnet.mode = 'none'\nfiles.hide = ['a']\ngate.verify = 'remote'",
		"home = 'Project'\nagents = ['aider']\nshare = []\nfiles.hide = ['b']\n[limits]")
	if err != nil {
		t.Fatal(err)
	}

	if p.SharedHome || strings.Join(p.Agents, ",") != "aider" {
		t.Errorf("the later values did not win: %v, %q", p.SharedHome, p.Agents)
	}
	if p.Net != NetNone || !p.AskRemote {
		t.Errorf("the earlier values are gone: %v, %v", p.Net, p.AskRemote)
	}
	if len(p.Hide) != 2 {
		t.Errorf("the lists did not add up: %v", p.Hide)
	}
}

func TestAWrongConfigChangesNothingAndNamesEachMistake(t *testing.T) {
	p, err := applied(t, "home = 'x'\ncaches = 'own'\nenv.set.A = '1'\nprograms.a = {}\nlimits.time = 'soon'")

	if got := fmt.Sprint(err); !strings.Contains(got, "home cannot be") || !strings.Contains(got, "limits.time takes") {
		t.Errorf("got %s", got)
	}
	if p.ColdCaches || len(p.Set) > 0 || len(p.Programs) > 0 {
		t.Errorf("part of it was applied: %v, %v, %v", p.ColdCaches, p.Set, p.Programs)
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
		"net.deny = [\n'a',\n1]":       "line 3: this setting does not take a integer",
		"net = 'none'":                 "line 1: this setting does not take a string",
		"net.mode.x = 'none'":          "line 1: this setting does not take a table",
		"[files.hide]":                 "line 1: cannot store a table",
		"[[net]]\nmode = 'none'":       "line 1: cannot store an array table",
		"home = 'a'\nhome = 'shared'":  "line 2",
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
		err := p.apply(userConfig(test.content))

		got := fmt.Sprint(err)
		if (err == nil) != (test.want == "") || !strings.Contains(got, test.want) || len(got) > 700 {
			t.Errorf("%s: got %.800s", name, got)
		}
	}
}
