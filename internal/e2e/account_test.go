package e2e

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// The made-up machine has a second account, which the tests reach by ssh and by sudo.
const (
	agentID = 4243
	account = "/run/account" // the files for those two
)

// openAccount starts that account's sshd, which ends with the machine.
func openAccount() error {
	if os.Getenv("MAPPED") != "" {
		return nil
	}
	setUp := exec.Command("/bin/sh", "-ec", `mkdir -m 755 `+account+` /home/agent; cd `+account+`
		for key in id host; do ssh-keygen -qN '' -t ed25519 -f $key; done; echo "lab.test $(cat host.pub)" >known_hosts
		printf '%s\n' 'IdentityFile `+account+`/id' 'UserKnownHostsFile `+account+`/known_hosts' 'User agent' 'BatchMode yes' >ssh_config
		printf '%s\n' 'ListenAddress 203.0.113.60' 'PidFile none' 'StrictModes no' 'MaxStartups 100' "HostKey $PWD/host" "AuthorizedKeysFile $PWD/id.pub" >sshd_config
		printf '%s\n' 'Defaults !fqdn, !syslog, !pam_acct_mgmt, !pam_session, !pam_setcred, use_pty' 'tester ALL=(agent) NOPASSWD: ALL' >sudoers
		echo 'echo Welcome; PATH=`+kit+`/tools/agents/bin:$PATH' >/home/agent/.profile; echo far-canary >/home/agent/secret
		chmod 644 ./*; chmod 600 id host; chmod 440 sudoers; chown tester id; chown -R agent host /home/agent`)
	setUp.Env = []string{"PATH=/usr/bin:/bin"}
	if out, err := setUp.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	sshd := exec.Command("/usr/sbin/sshd", "-D", "-E", "/dev/null", "-f", account+"/sshd_config")
	sshd.Env, sshd.SysProcAttr = []string{},
		&syscall.SysProcAttr{Credential: &syscall.Credential{Uid: agentID, Gid: agentID}}
	return errors.Join(unix.Mount(account+"/sudoers", "/etc/sudoers", "", unix.MS_BIND, ""), sshd.Start())
}

// hasAccount is false unless root has started the tests, as it must in CI.
func hasAccount() bool {
	_, err := os.Stat(account)
	return err == nil
}

func needAccount(t *testing.T) {
	t.Helper()
	if !hasAccount() {
		t.Skip("only root can make a second account")
	}
}

// lossyLine FOLDER COMMAND... is a connection to a command. It writes the bytes that it has carried to FOLDER/up and
// FOLDER/down. With a number in FOLDER/cut-up or cut-down, it breaks after so many. With FOLDER/silent, the command
// never learns of that.
func lossyLine() {
	dir := os.Args[1] + "/"
	input, toCommand, _ := os.Pipe()
	fromCommand, output, _ := os.Pipe()
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.Stdin, cmd.Stdout = input, output
	if os.Remove(dir+"silent") == nil {
		cmd.ExtraFiles = []*os.File{toCommand, fromCommand}
	}
	check(errors.Join(cmd.Start(), input.Close(), output.Close()))
	var carrying sync.WaitGroup
	carry := func(way string, to io.WriteCloser, from io.Reader) {
		text, _ := os.ReadFile(dir + "cut-" + way)
		limit, err := strconv.ParseInt(string(text), 10, 64)
		os.Remove(dir + "cut-" + way)
		if err != nil {
			limit = 1 << 62
		}
		carrying.Go(func() {
			count, _ := io.Copy(struct{ io.Writer }{to}, io.LimitReader(from, limit))
			if count == limit {
				os.Exit(255)
			}
			check(errors.Join(os.WriteFile(dir+way, fmt.Append(nil, count), 0o644), to.Close()))
		})
	}
	carry("up", toCommand, os.Stdin)
	carry("down", os.Stdout, fromCommand)
	carrying.Wait()
	_ = cmd.Wait()
}
