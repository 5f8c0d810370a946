package plan

import (
	"slices"
	"testing"

	"boxenv/internal/workspace/git/gitconfig"
)

func TestWhichGitSettingsContainACredential(t *testing.T) {
	for setting, want := range map[gitconfig.Setting]bool{
		{Key: "remote.origin.url", Value: "git@example.com:a/b.git"}:                       false,
		{Key: "remote.origin.url", Value: "ssh://git@example.com/a"}:                       false,
		{Key: "remote.origin.url", Value: "https://me@example.com/a"}:                      false,
		{Key: "credential.helper", Value: "store"}:                                         false,
		{Key: "core.askpass", Value: "/usr/bin/ssh-askpass"}:                               false,
		{Key: "remote.origin.url", Value: "https://me:made-up@example.com/a"}:              true,
		{Key: "remote.origin.pushurl", Value: "https://made_up_0123456789abcdef@a.test/a"}: true,
		{Key: "url.https://me:made-up@example.com/.insteadof", Value: "x"}:                 true,
		{Key: "http.https://example.com/.extraHeader", Value: "Authorization: x"}:          true,
		{Key: "sendemail.smtppass", Value: "x"}:                                            true,
		{Key: "credential.helper", Value: "!echo password=made-up"}:                        true,
	} {
		if mayContainCredential(setting) != want {
			t.Errorf("%+v", setting)
		}
	}
}

func TestAnotherMachineGetsTheUsersOwnVariablesAndNoOtherPaths(t *testing.T) {
	f := newFixture()
	f.Host.Env["DATA_DIR"] = "/srv/data"
	f.Host.Env["PYTHONPATH"] = "/srv/python"
	f.Host.Env["VIRTUAL_ENV"] = app + "/.venv"
	f.Policy.Pass = rule("DATA_DIR")

	dropped := f.CopyForMachine(f.mustBuild(t)).Drop
	if want := []string{"PATH", "HOME", "USER", "LOGNAME", "PYTHONPATH"}; !slices.Equal(dropped, want) {
		t.Errorf("it drops %q, want %q", dropped, want)
	}
}
