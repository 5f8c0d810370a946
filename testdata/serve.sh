#!/bin/sh
# serve.sh LOGIN_FILE COMMAND...
# Keeps a box running, and runs COMMAND in it for each call of ask.sh.
login=$1
shift
echo ready >.git/ready
while sleep 0.05 && [ ! -e .git/stop ]; do
	[ -e .git/ask ] || continue
	for _ in $(seq 200); do
		grep -q "$(cat .git/ask)" "$login" && break
		sleep 0.05
	done
	rm .git/ask
	"$@" </dev/null >.git/partial 2>&1
	mv .git/partial .git/answer
done
