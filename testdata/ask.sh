#!/bin/sh
# ask.sh PROJECT [TOKEN]
# Has the box in which serve.sh runs ask its agent, once the box holds TOKEN.
set -e
echo "$2" >"$1/.git/next.txt" && mv "$1/.git/next.txt" "$1/.git/ask.txt"
while [ ! -e "$1/.git/answer.txt" ]; do sleep 0.05; done
cat "$1/.git/answer.txt"
grep -q MOCK-DONE "$1/.git/answer.txt"
rm "$1/.git/answer.txt"
