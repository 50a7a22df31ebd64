#!/bin/sh
# PID 1 of a test host. $1 holds the host's programs. What the host writes ends with its namespaces.
set -e
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /var/lib
for folder in etc opt; do
  mkdir -p "/run/layers/$folder/upper" "/run/layers/$folder/work"
  mount -t overlay overlay -o "lowerdir=/$folder,upperdir=/run/layers/$folder/upper,workdir=/run/layers/$folder/work" "/$folder"
done
mount -t tmpfs tmpfs /usr/local/sbin
cp -a "$1/." /usr/local/sbin
[ ! -e /bin/systemctl ] || mount --bind /usr/local/sbin/systemctl /bin/systemctl
rm -rf /etc/containerd /etc/cni
echo first-boot >/run/boot-id
mount --bind /run/boot-id /proc/sys/kernel/random/boot_id
ip link set lo up
mkfifo /run/service

# The host ends with its standard input, and so also when the tests are killed.
trap exit TERM
exec 4<&0
(cat <&4; kill 1) &
echo ready

# Starts containerd on request, so that the daemon is no child of whoever asked. Reading also reaps orphans.
exec 3<>/run/service
while :; do
  read -r _ <&3 || continue
  containerd >/run/containerd.log 2>&1 3<&- &
  echo $! >/run/containerd.pid
done
