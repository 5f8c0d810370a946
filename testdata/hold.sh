#!/bin/sh
# hold.sh SCRIPT
# Says in .git/ready that a box is running, and runs SCRIPT once .git/go exists.
echo ready >.git/ready
until [ -e .git/go ]; do sleep 0.05; done
rm .git/ready .git/go
exec sh -ec "$1"
