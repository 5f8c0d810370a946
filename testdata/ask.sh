#!/bin/sh
# ask.sh PROJECT [TOKEN]
# Has the box in which serve.sh runs ask its agent, once the box holds TOKEN.
set -e
echo "$2" >"$1/.git/next" && mv "$1/.git/next" "$1/.git/ask"
while [ ! -e "$1/.git/answer" ]; do sleep 0.05; done
cat "$1/.git/answer"
grep -q MOCK-DONE "$1/.git/answer"
rm "$1/.git/answer"
