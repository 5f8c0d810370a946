#!/bin/sh
# With this folder first on PATH, boxenv runs, under the same process ID, on a machine where it cannot open /dev/fuse.
PATH=${PATH#*/nofuse:}
exec unshare --map-current-user --mount --keep-caps sh -ec \
	'mount --bind -o nodev /dev/fuse /dev/fuse; exec setpriv --inh-caps=-all --ambient-caps=-all boxenv "$@"' sh "$@"
