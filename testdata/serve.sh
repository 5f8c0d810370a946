#!/bin/sh
# serve.sh LOGIN_FILE COMMAND...
# Keeps a box running, and runs COMMAND in it for each call of ask.sh.
login=$1
shift
echo ready >.git/ready.txt
while sleep 0.05 && [ ! -e .git/stop.txt ]; do
	[ -e .git/ask.txt ] || continue
	for _ in $(seq 200); do
		grep -q "$(cat .git/ask.txt)" "$login" && break
		sleep 0.05
	done
	rm .git/ask.txt
	"$@" </dev/null >.git/partial.txt 2>&1
	mv .git/partial.txt .git/answer.txt
done
