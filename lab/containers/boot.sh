# shellcheck shell=bash
# Runs in the lab's new namespaces: hides the machine, then starts the engines named as arguments.
set -euo pipefail
# shellcheck source=lab/containers/common.sh
source "$(dirname "$0")/common.sh"
[[ $PPID == 1 && $$ == 2 ]] || die "boot.sh runs only in the namespaces that 'lab.sh up' makes"

mount() { command mount --no-mtab "$@"; } # leave no record in the machine's /run

# /proc is still the machine's here, so it gives PID 1's id as seen from outside.
read -ra stat </proc/self/stat
echo "${stat[3]} $(cut -d' ' -f22 "/proc/${stat[3]}/stat")" >"$STATE/pid"
mount -t proc proc /proc
hostname lab

# Only the lab's own cgroup subtree is visible; the rest of /sys is read-only.
umount --no-mtab -R /sys
mount -t sysfs -o ro sysfs /sys
mount -t tmpfs tmpfs /sys/fs/cgroup
while IFS=: read -r _ controller _; do
  name=${controller#name=}
  dir=/sys/fs/cgroup/${name:-unified}
  mkdir "$dir"
  case $controller in
    '') mount -t cgroup2 cgroup2 "$dir" ;;
    name=*) mount -t cgroup -o "none,$controller" cgroup "$dir" ;;
    *) mount -t cgroup -o "$controller" cgroup "$dir" ;;
  esac
done </proc/self/cgroup

# Sysctls are read-only, except net.*, which belongs to this network namespace.
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys

# Sockets, plugins, logs and keys have hard-coded paths: replace their parents, or make them copy-on-write.
mount --bind "$STATE/run" /run
mount --bind "$STATE/lib" /var/lib
mount --bind "$STATE/log" /var/log
for dir in etc opt; do
  mkdir -p "$STATE/overlay/$dir"/{upper,work}
  mount -t overlay overlay "/$dir" -o "lowerdir=/$dir,upperdir=$STATE/overlay/$dir/upper,workdir=$STATE/overlay/$dir/work"
done
rm -f /etc/resolv.conf /etc/hosts
echo 'nameserver 127.0.0.1' >/etc/resolv.conf
printf '127.0.0.1 localhost\n%s lab\n' "$NODE_IP" >/etc/hosts

# One bridge, no default route, no link to any other namespace.
ip link set lo up
ip link add cni0 address 02:00:00:00:00:01 type bridge # a fixed MAC does not change as pods come and go
ip addr add "$NODE_IP/24" dev cni0
ip link set cni0 up
echo 1 >/proc/sys/net/ipv4/ip_forward

cd "$STATE/etc"
for engine in "$@"; do
  # shellcheck source=/dev/null
  source "$HERE/$engine.sh"
done
touch "$STATE/started"
wait -n # when any daemon dies, PID 1 exits and the kernel ends the rest
