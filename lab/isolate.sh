#!/usr/bin/env bash
# Runs a command in a network of its own, with no route out: a bridge whose address is the "node" and
# the gateway of the pods that network.ts adds. Every process inside ends when the command does.
set -euo pipefail

fail() {
  echo "isolate.sh: $1" >&2
  exit 2
}

if [[ ${1:-} == --inside ]]; then
  shift
  export LAB_NODE_IP=10.213.0.1 TMPDIR=/run/tmp
  mount -t tmpfs lab /run
  mkdir /run/netns "$TMPDIR"
  # With no name server listed, a look-up fails at once instead of timing out.
  if [[ -e /etc/resolv.conf ]]; then mount --bind /dev/null /etc/resolv.conf; fi
  ip link set lo up
  # Without a fixed MAC address, a bridge changes its own as pods come and go.
  ip link add name node address 02:00:00:00:00:01 type bridge ||
    fail 'this kernel cannot make a bridge; load the bridge and veth modules'
  ip address add "$LAB_NODE_IP/16" dev node
  ip link set node up
  # No exec: this shell is process 1, and reaps orphans.
  "$@"
  exit
fi

[[ $# -gt 0 ]] || fail 'usage: isolate.sh COMMAND [ARGUMENT...]'
[[ $(uname) == Linux ]] || fail 'network namespaces need Linux; run this in a Linux VM'
PATH=$PATH:/usr/sbin:/sbin
for tool in ip ss unshare nsenter setpriv; do
  command -v "$tool" >/dev/null || fail "$tool is missing; install iproute2 and util-linux"
done

unshare=(unshare --net --mount --pid --mount-proc --kill-child)
if [[ $EUID != 0 ]]; then unshare+=(--map-root-user); fi
refusal=$("${unshare[@]}" true 2>&1) ||
  fail "cannot make namespaces ($refusal); run as root, or in a container with --privileged"

# No exec: unshare ignores SIGTERM, so this shell takes the signal and its death ends the rest.
setpriv --pdeathsig KILL "${unshare[@]}" "$0" --inside "$@"
exit
