package e2e

import "testing"

func TestEveryMountIsRestricted(t *testing.T) {
	t.Parallel()
	shell(t, prelude+`
		mkdir -p ~/bin ~/.npm/_cacache ~/shown/secret; touch ~/bin/tool ~/shown/token; push package package.json; boxenv init
		boxenv config add files.read ~/shown; boxenv config add files.hide ~/shown/secret ~/shown/token
		PATH=~/bin:$PATH boxenv run -- cut -d ' ' -f 5,6 /proc/self/mountinfo >~/mounts
		for path in / /usr /run/boxenv/bin/boxenv ~/bin ~/shown{,/secret,/token} "$PWD/.envrc"; do grep -q "^$path ro," ~/mounts; done
		for path in ~ /tmp /var/tmp "$PWD"; do grep -q "^$path rw," ~/mounts; done
		not grep -v nosuid ~/mounts
		grep -v '^/dev/' ~/mounts | not grep -v nodev`)
}

// A stand-in for bubblewrap swaps a folder for a link, between the plan's check of that path and its mount.
func TestAPathThatTurnsIntoALinkIsNotMounted(t *testing.T) {
	t.Parallel()
	shell(t, prelude+`
		mkdir -p ~/tools/bin ~/.ssh/bin; echo tool >~/tools/bin/file; echo canary >~/.ssh/bin/file
		PATH=~/tools/bin:$PATH
		[[ $(boxenv run -- cat ~/tools/bin/file) == tool ]]
		# A run's log begins once it has its plan, and nothing is mounted before bubblewrap has started.
		log=$(echo ~/.local/state/boxenv/projects/*/log); rm -r "$log"; mkdir ~/late
		cat >~/late/bwrap <<END
#!/bin/sh
until /bin/grep -qrs . $log; do /bin/sleep 0.01; done
/bin/mv $HOME/tools $HOME/was && /bin/ln -s .ssh $HOME/tools && exec $(command -v bwrap) "\$@"
END
		chmod +x ~/late/bwrap; PATH=~/late:$PATH
		not boxenv run -- cat ~/tools/bin/file &>~/said
		grep -q "could not be made: $HOME/tools/bin" ~/said; not grep -q canary ~/said`)
}

// The box that is begun early is ended with a run that is refused, and the command's timers are the user's.
func TestTheEarlyBoxLeavesNoTrace(t *testing.T) {
	t.Parallel()
	shell(t, prelude+`
		echo 70000 >/proc/$$/timerslack_ns
		[[ $(boxenv run -- cat /proc/self/timerslack_ns) == 70000 ]]
		touch unsaved
		not strace -f -o ~/trace -e trace=execve,exit_group boxenv run --on-dirty refuse -- /bin/true
		grep -q 'execve(.*/bwrap"' ~/trace; not grep -q 'execve("/bin/true"' ~/trace
		[[ $(tail -n 1 ~/trace) == "$(head -n 1 ~/trace | cut -d ' ' -f 1) "*'exited with 125'* ]]`)
}
