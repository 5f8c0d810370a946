package e2e

import (
	"os"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"boxenv/internal/guest"
)

func init() { helpers["alarm-clock"] = alarmClock }

// alarm-clock COMMAND... has the kernel send it SIGCONT, from four seconds on. It runs the command once run/wake
// exists.
func alarmClock() {
	event, timer := [16]int32{2: int32(unix.SIGCONT)}, int32(0) // struct sigevent
	_, _, errno := unix.Syscall(unix.SYS_TIMER_CREATE, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&event)),
		uintptr(unsafe.Pointer(&timer)))
	when := unix.ItimerSpec{Value: unix.Timespec{Sec: 4}, Interval: unix.Timespec{Nsec: 1e8}}
	if errno == 0 {
		_, _, errno = unix.Syscall6(unix.SYS_TIMER_SETTIME, uintptr(timer), 0, uintptr(unsafe.Pointer(&when)), 0, 0, 0)
	}
	if errno != 0 {
		check(errno)
	}
	check(os.WriteFile("run/armed", nil, 0o644))
	for unix.Access("run/wake", unix.F_OK) != nil {
		time.Sleep(10 * time.Millisecond)
	}
	check(unix.Exec(os.Args[1], os.Args[1:], os.Environ()))
}

// jobControl gives each boxenv a process group of its own, as a terminal's shell does.
const jobControl = `
mkdir run; echo run >>.git/info/exclude
set -m
trap 'kill -KILL $(jobs -p) 2>/dev/null || true' EXIT
# bash leaves every loop when one of its jobs stops, so this one is in a subshell.
soon() (end=$((SECONDS + 30)); until "$@"; do ((SECONDS < end)) || fail "never: $*"; sleep 0.02; done)
stopped() { grep -qs '^State:.T' /proc/$1/status; }
gone() { ! test -e /proc/$1; }
ends() { soon gone $job; local status=0; wait $job || status=$?; test $status = $1; }
# start SCRIPT runs it beside a process that has left the job, and ticks.
start() {
	boxenv run -- sh -c 'setsid sh -c "while :; do echo >>run/ticks; sleep 0.01; done" &'"$1" >~/said 2>&1 &
	job=$!; soon test -s run/ticks
}
ticks() { rm -f run/ticks; soon test -s run/ticks; }
frozen() { soon stopped $job; rm -f run/ticks; sleep 0.5; not test -e run/ticks; stopped $job; }
held() { ends 125; not test -e hooks/x; }
go='until rm run/go 2>/dev/null; do sleep 0.02; done'
plant='mkdir hooks; echo x >hooks/x'
`

// watched leaves a folder of hooks to the guard. Git's filter would hold a box up by itself.
const watched = withoutFuse + "git config core.hooksPath hooks\n"

func TestAStoppedJobIsFrozen(t *testing.T) {
	const twice = `
		round() { stop; frozen; kill -CONT $whom$job; ticks; sleep 0.3; not stopped $job; }
		round; round; kill $job; ends 143`
	for name, script := range map[string]string{
		"Ctrl-Z":                  `start 'sleep 600'; stop() { kill -TSTP -$job; }; whom=-` + twice,
		"signals to boxenv alone": `start 'sleep 600'; stop() { kill -TSTP $job; }` + twice,
		"a command that has left": `start 'exec timeout 600 sleep 600'; stop() { kill -TSTP -$job; }; whom=-` + twice,
		"the box sends SIGTSTP": `start "while :; do $go; kill -TSTP 0; done"; stop() { touch run/go; }; whom=-` +
			twice,
		"the box sends SIGSTOP": `start "while :; do $go; kill -STOP 0; done"; stop() { touch run/go; }; whom=-` +
			twice,
		"a read in the background": `start 'sleep 600'; stop() { kill -TTIN -$job; }; whom=-` + twice,
		"kill -9":                  `start 'sleep 600'; kill -TSTP -$job; frozen; kill -KILL $job; cd; "$(which survivors)" ~/app`,
		"a pipeline stops as one": `
			boxenv run -- sh -c 'kill -TSTP 0; echo on' | cat >~/said &
			job=$!; soon stopped $job; soon stopped $(jobs -p); bg; ends 0; grep -qx on ~/said`,
		"what was stopped stays so": `
			start 'setsid sh -c "touch run/ready; kill -STOP \$\$; touch run/woken" & sleep 600'
			soon test -e run/ready; sleep 0.5
			kill -TSTP -$job; frozen; kill -CONT -$job; ticks; sleep 0.5; not test -e run/woken`,
		"no shell could continue it": `timeout -s KILL 30 setsid -w boxenv run -- sh -c 'kill -STOP $$; echo on' >~/said 2>&1; grep -qx on ~/said`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell(t, prelude+jobControl+script)
		})
	}
}

func TestABoxNeverRunsUnwatched(t *testing.T) {
	const alarm = `
		alarm() {
			start "setsid alarm-clock /bin/sh -c '$1' & sleep 600"; soon test -e run/armed
			kill -TSTP -$job; soon stopped $job; touch run/wake
		}
	`
	for name, script := range map[string]string{
		"the command ignores the stops": `
			start "trap '' TSTP TTIN TTOU; touch run/ready; $go; $plant; sleep 600"; soon test -e run/ready
			for signal in TSTP TTIN TTOU; do kill -$signal -$job; done
			sleep 0.5; ticks; touch run/go; held`,
		"the guard has the last word": `
			start "$go; $plant; kill -TSTP 0; sleep 600"
			exec 9>>"$(echo ~/.local/state/boxenv/projects/*)/guard.lock"; flock 9
			touch run/go; soon test -e hooks/x; sleep 1; not stopped $job
			exec 9<&-; held`,
		"a timer continues a process": alarm + `alarm "$plant"; held`,
		"and that ends the guest":     alarm + `alarm "kill -ABRT 1"; soon gone $job`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell(t, prelude+watched+jobControl+script)
		})
	}
}

func TestSignalsStayInTheBox(t *testing.T) {
	if !guest.ScopesAbstractSockets() {
		t.Skip("this kernel lacks Landlock ABI 6")
	}
	for name, script := range map[string]string{
		"SIGSTOP": `
			start "($go; kill -STOP 0) & exec setsid sh -c 'until test -e run/plant; do sleep 0.02; done; $plant; sleep 600'"
			touch run/go; soon test ! -e run/go; sleep 0.5; not stopped $job; touch run/plant; held`,
		"a neighbour": `boxenv run -- sh -c 'trap "" TERM; kill 0; echo on' | grep -qx on`,
		"and hide none that comes later": `
			start "$go"'; trap "" USR1; kill -USR1 0; trap "exit 7" USR1; touch run/ready; sleep 600 & wait'; touch run/go
			soon test -e run/ready; sleep 2; kill -USR1 $job; ends 7`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell(t, prelude+watched+jobControl+script)
		})
	}
}
