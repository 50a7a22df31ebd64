#!/bin/sh
# Runs the host program as its pod does: in a root that holds only node, busybox and the program.
# Arguments: node, the program, and a cgroup to join or "".
set -e
root=/run/pod-root
[ -z "$3" ] || echo $$ >"$3/cgroup.procs"
mkdir -p $root /run/secrets
mount -t tmpfs tmpfs $root
bind() { mkdir -p "$root${2%/*}"; : >"$root$2"; mount --bind "$1" "$root$2"; }
for library in $(ldd "$1" | grep -o '/[^ ]*'); do [ -e "$root$library" ] || bind "$library" "$library"; done
: >/run/termination-log
bind "$1" /bin/node
bind "$2" /host-program.cjs
bind /usr/local/sbin/busybox /bin/nsenter
bind /dev/null /dev/null
bind /run/termination-log /dev/termination-log
mkdir $root/proc $root/secrets
mount -t proc proc $root/proc
mount --bind /run/secrets $root/secrets
exec chroot $root /bin/node /host-program.cjs
