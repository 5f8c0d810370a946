#!/bin/sh
# hold.sh SCRIPT
# Says in .git/ready.txt that a box is running, and runs SCRIPT once .git/go.txt exists.
echo ready >.git/ready.txt
until [ -e .git/go.txt ]; do sleep 0.05; done
rm .git/ready.txt .git/go.txt
exec sh -ec "$1"
