#!/usr/bin/env bash
# Started by `lab.sh up`: moves into cgroups and namespaces of its own, then boots the node there.
set -euo pipefail
# shellcheck source=lab/containers/common.sh
source "$(dirname "$0")/common.sh"

# The lab's cgroups go below the caller's own, so that the caller's limits still apply.
while IFS=: read -r _ controller path; do
  controller=${controller#name=}
  parent=/sys/fs/cgroup/${controller:-unified}${path%/}
  [[ -d $parent ]] || continue
  cgroup=$parent/container-lab-$$
  mkdir "$cgroup"
  echo "$cgroup" >>"$STATE/cgroups"
  # A new cpuset has no CPUs and accepts no process.
  if [[ $controller == cpuset ]]; then cp "$parent"/cpuset.{cpus,mems} "$cgroup"; fi
  # The lab is dozens of processes, and on a busy machine it would get the CPU time of one.
  if [[ -e $cgroup/cpu.shares ]]; then echo 8192 >"$cgroup/cpu.shares"; fi
  echo $$ >"$cgroup/cgroup.procs"
done <<<"$(cat /proc/self/cgroup)"

exec unshare --net --mount --pid --uts --ipc --cgroup --fork --propagation private \
  tini-static -- bash "$HERE/boot.sh" "$@"
