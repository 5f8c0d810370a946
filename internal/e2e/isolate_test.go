// Package e2e tests the built program with the real bubblewrap, direnv, git,
// keyring and agents. The tests run on a made-up machine: new network, mount and
// pid namespaces, with no way out, an empty /home, /tmp and /run, and an unprivileged user.
package e2e

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

const (
	stageVar  = "BOXENV_TEST_STAGE"
	shotsVar  = "BOXENV_TEST_SHOTS" // a folder for screenshots
	repeatVar = "BOXENV_TEST_REPEAT"
	kit       = "/run/e2e" // the programs and the files under test
	testerID  = 4242
)

func TestMain(m *testing.M) {
	if _, isHelper := helpers[filepath.Base(os.Args[0])]; isHelper || os.Getenv(stageVar) == "test" {
		testscript.Main(m, helpers)
	}
	stage := enterMachine
	if os.Getenv(stageVar) == "machine" {
		stage = runMachine
	}
	if err := stage(); err != nil {
		fmt.Println("e2e:", err)
		os.Exit(1)
	}
}

// enterMachine gathers the kit, and starts this program again in new namespaces.
func enterMachine() error {
	cache, _ := os.UserCacheDir()
	tools := cmp.Or(os.Getenv("BOXENV_TEST_TOOLS"), filepath.Join(cache, "boxenv-test-tools"))
	node, nodeErr := exec.LookPath("node")
	if _, err := os.Stat(filepath.Join(tools, "agents/bin/claude")); errors.Join(err, nodeErr) != nil {
		return fmt.Errorf("tools are missing, which `make test` installs: %w", errors.Join(err, nodeErr))
	}
	dir, err := os.MkdirTemp("", "boxenv-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	gather := exec.Command("sh", "-ec", `
		mkdir "$1/bin"
		if [ -n "$BOXENV_TEST_PROGRAM" ]; then cp "$BOXENV_TEST_PROGRAM" "$1/bin/boxenv"
		else CGO_ENABLED=0 go build -trimpath -ldflags "-s -w" -o "$1/bin/boxenv" ../../cmd/boxenv; fi
		cp -R ../../testdata ../../docs ../../install.sh ../../go.mod "$1"
		cp "$2" "$1/e2e.test"
		mkdir "$1/tools" "$1/go" "$1/shots" && touch "$1/bin/node" && chmod -R a+rX "$1"`, "sh", dir, os.Args[0])
	if out, err := gather.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return err
	}
	machine := inherit(exec.Command(os.Args[0], os.Args[1:]...))
	machine.Env = []string{stageVar + "=machine", "KIT=" + dir, "TOOLS=" + tools, "NODE=" + node,
		"GO=" + strings.TrimSpace(string(goRoot)), "CI=" + os.Getenv("CI")}
	machine.Env = append(machine.Env, shotsVar+"="+os.Getenv(shotsVar))
	machine.SysProcAttr.Cloneflags = unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID
	if os.Getuid() != 0 {
		mapUser(machine, 0)
		machine.Env = append(machine.Env, "MAPPED=1")
	}
	return machine.Run()
}

func inherit(cmd *exec.Cmd) *exec.Cmd {
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdout, os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func mapUser(cmd *exec.Cmd, id int) {
	cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
	cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getuid(), Size: 1}}
	cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getgid(), Size: 1}}
}

// runMachine is process 1 of the made-up machine. It runs the tests as the
// unprivileged user and as root, on each version of bubblewrap.
func runMachine() error {
	// Tests send SIGHUP. Under nohup they would inherit it ignored, but a handled signal is reset by exec.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP)
	if err := errors.Join(prepareMachine(), wireMachine(), openAccount()); err != nil {
		return err
	}
	bwraps, _ := filepath.Glob(kit + "/tools/bwrap-*/usr/bin")
	if os.Getenv("CI") != "" && (len(bwraps) < 2 || !strings.Contains(strings.Join(bwraps, " "), "bwrap-0.8.")) {
		return fmt.Errorf("CI needs bubblewrap 0.8 and a later one, but has %v", bwraps)
	}
	if gits, _ := filepath.Glob(kit + "/tools/git-*/env/bin/git"); os.Getenv("CI") != "" && len(gits) < 2 {
		return fmt.Errorf("CI needs git 2.54 and a later one, but has %v", gits)
	}
	if os.Getenv("CI") != "" && !hasAccount() {
		return errors.New("CI needs root, to make a second account")
	}
	if len(bwraps) == 0 {
		bwraps = []string{"/usr/bin"}
	}
	args := slices.DeleteFunc(slices.Clone(os.Args[1:]),
		func(arg string) bool { return strings.HasPrefix(arg, "-test.testlogfile") })
	var failures error
	flag.Parse()
	for i, bwrap := range bwraps {
		chosen, err := selection(i > 0)
		if err != nil {
			return err
		}
		for _, id := range []int{testerID, 0} {
			fmt.Printf("e2e: as uid %d, with %s/bwrap\n", id, bwrap)
			tests := inherit(exec.Command(kit+"/e2e.test", slices.Concat(chosen, args)...))
			tests.Dir = kit
			tests.Env = []string{stageVar + "=test",
				"PATH=" + strings.Join([]string{kit + "/bin", kit + "/tools/agents/bin", bwrap, "/usr/bin:/bin"}, ":")}
			tests.Env = append(tests.Env, shotsVar+"="+os.Getenv(shotsVar))
			if i > 0 {
				tests.Env = append(tests.Env, repeatVar+"=1")
			}
			if id != 0 && os.Getenv("MAPPED") != "" {
				mapUser(tests, id)
			} else if id != 0 {
				tests.SysProcAttr.Credential = &syscall.Credential{Uid: testerID, Gid: testerID}
			}
			failures = errors.Join(failures, runAndReap(tests))
		}
	}
	return failures
}

func runAndReap(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return err
		case pid == cmd.Process.Pid && status != 0:
			return errors.New("tests failed")
		case pid == cmd.Process.Pid:
			return nil
		}
	}
}

func prepareMachine() error {
	bind := func(from, to string) error { return unix.Mount(from, to, "", unix.MS_BIND|unix.MS_REC, "") }
	empty := func(dir string) error { return unix.Mount("tmpfs", dir, "tmpfs", 0, "mode=1777") }
	if err := unix.Mount("", "/", "", unix.MS_PRIVATE|unix.MS_REC, ""); err != nil {
		return err
	}
	passwd := fmt.Sprintf("root:x:0:0::/root:/bin/bash\ntester:x:%[1]d:%[1]d::/home/tester:/bin/bash\n"+
		"agent:x:%[2]d:%[2]d::/home/agent:/bin/sh\n",
		testerID, agentID)
	return errors.Join(
		unix.Mount("proc", "/proc", "proc", 0, ""),
		empty("/run"), os.Mkdir(kit, 0o755), os.Chmod(kit, 0o755),
		bind(os.Getenv("KIT"), kit), bind(os.Getenv("TOOLS"), kit+"/tools"), bind(os.Getenv("NODE"), kit+"/bin/node"),
		bind(os.Getenv("GO"), kit+"/go"),
		os.WriteFile("/run/passwd", []byte(passwd), 0o644), os.Chmod("/run/passwd", 0o644),
		bind("/run/passwd", "/etc/passwd"),
		bind(cmp.Or(os.Getenv(shotsVar), os.Getenv("KIT")+"/shots"), kit+"/shots"), os.Chmod(kit+"/shots", 0o777),
		makeHome(), empty("/tmp"), openFuse(), blankRegistries(),
	)
}

// makeHome puts it on the disk for a benchmark, and otherwise in memory.
func makeHome() error {
	if !slices.Contains(os.Args, "-rows") {
		return unix.Mount("tmpfs", "/home", "tmpfs", 0, "mode=1777")
	}
	dir := os.Getenv("KIT") + "/home"
	return errors.Join(os.Mkdir(dir, 0o777), os.Chmod(dir, 0o777), unix.Mount(dir, "/home", "", unix.MS_BIND, ""))
}

// blankRegistries keeps the real machine's registries out of the tests, since boxes would get them.
func blankRegistries() error {
	const blank = "/run/blank"
	err := errors.Join(os.WriteFile(blank, nil, 0o644), os.Chmod(blank, 0o644))
	for _, path := range []string{"/etc/npmrc", "/usr/etc/npmrc", "/etc/pip.conf", "/etc/xdg/pip/pip.conf",
		"/etc/uv/uv.toml"} {
		if _, absent := os.Stat(path); absent == nil {
			err = errors.Join(err, unix.Mount(blank, path, "", unix.MS_BIND, ""))
		}
	}
	return err
}

// openFuse gives the machine a /dev/fuse that everyone may open, as distributions do. Only root can make one.
func openFuse() error {
	const node, major, minor = "/run/fuse", 10, 229
	if os.Getenv("MAPPED") != "" {
		return os.NewSyscallError("access to /dev/fuse", unix.Access("/dev/fuse", unix.R_OK|unix.W_OK))
	}
	return errors.Join(unix.Mknod(node, unix.S_IFCHR, int(unix.Mkdev(major, minor))), os.Chmod(node, 0o666),
		unix.Mount(node, "/dev/fuse", "", unix.MS_BIND, ""))
}
