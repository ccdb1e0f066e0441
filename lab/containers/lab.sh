#!/usr/bin/env bash
# A real Docker engine and a real one-node Kubernetes for tests, with no image registry and no route out.
#
#   lab.sh check              say why this machine cannot run the lab, if it cannot
#   lab.sh install            fetch the programs and make the stand-in images: the only step that needs a network
#   lab.sh up [ENGINE...]     start afresh: docker, kubernetes, or by default both
#   lab.sh run COMMAND...     run a command on the node, with docker and kubectl set up and every pod in reach
#   lab.sh down               stop everything and delete the lab's state; the programs stay
#
# localhost/node:lab stands in for node:26-bookworm-slim, and localhost/maven:lab for the Maven image.
# Daemon logs are in $LAB_DIR/containers/state/log until `down`. There is no cluster DNS.
set -euo pipefail
# shellcheck source=lab/containers/common.sh
source "$(dirname "$0")/common.sh"

check() {
  local program
  ((EUID == 0)) || die "it needs root, to make namespaces and cgroups"
  [[ $(uname -sm) == 'Linux x86_64' ]] || die "it needs Linux on x86-64"
  grep -qx VERSION_CODENAME=bookworm /etc/os-release || die "it needs Debian 12, whose packages it unpacks"
  [[ -d /sys/fs/cgroup/memory ]] || die "it needs cgroup v1 or hybrid, and this machine has only cgroup v2"
  [[ $LAB != *[[:space:]]* ]] || die "it needs a LAB_DIR without spaces"
  for program in micromamba ip openssl unshare nsenter dpkg-scanpackages npm javac mvn; do
    command -v "$program" >/dev/null || die "it needs $program on PATH"
  done
  unshare --net --mount --pid --cgroup --fork true || die "it needs the right to make namespaces (CAP_SYS_ADMIN)"
}

# The lab's PID 1, as seen from outside. The start time guards against a reused process id.
init_pid() {
  local pid started
  read -r pid started 2>/dev/null <"$STATE/pid" || return 1
  [[ $(cut -d' ' -f22 "/proc/$pid/stat" 2>/dev/null) == "$started" ]] && echo "$pid"
}

install() {
  check
  "$HERE/install-tools.sh"
  "$HERE/make-images.sh"
}

up() {
  check
  [[ -e $IMAGES/stamp ]] || die "run 'install' first"
  (($#)) || set -- docker kubernetes
  down
  mkdir -p "$STATE"/{run,lib,log,etc}
  chmod 700 "$STATE"
  # An empty environment keeps proxy settings and the caller's kubeconfig away from the daemons.
  env -i PATH="$LAB_PATH:/usr/sbin:/usr/bin:/sbin:/bin" HOME="$STATE" LAB_DIR="$LAB_DIR" "${CLIENT_ENV[@]}" \
    setsid -f "$HERE/isolate.sh" "$@" </dev/null >"$STATE/log/lab.log" 2>&1
  wait_for 10 "the lab's namespaces" init_pid
  until [[ -e $STATE/started ]]; do
    init_pid >/dev/null || die "it did not start; see $STATE/log: $(tail -n 5 "$STATE/log/lab.log")"
    sleep 0.2
  done
  echo "container lab: $* up after ${SECONDS}s"
}

run() {
  local pid dir
  (($#)) || die "run needs a command"
  pid=$(init_pid) || die "it is not up"
  # Java fails to start if its own cgroup is not among those that it sees mounted.
  while read -r dir; do echo $$ >"$dir/cgroup.procs"; done <"$STATE/cgroups"
  exec nsenter --target "$pid" --net --mount --pid --uts --ipc --cgroup \
    env -u DOCKER_CONTEXT -u DOCKER_TLS_VERIFY --chdir="$PWD" PATH="$LAB_PATH:$PATH" "${CLIENT_ENV[@]}" "$@"
}

down() {
  local pid dir
  # Killing PID 1 ends every process in the lab; its mounts and links go with the namespaces.
  if pid=$(init_pid); then
    kill -KILL "$pid"
    wait_for 60 "the lab to stop" test ! -e "/proc/$pid"
  fi
  if [[ -e $STATE/cgroups ]]; then
    while read -r dir; do
      [[ ! -d $dir ]] || wait_for 10 "$dir to empty" find "$dir" -depth -type d -delete
    done <"$STATE/cgroups"
  fi
  rm -rf --one-file-system "$STATE"
}

case ${1:-} in
  check | install | up | run | down) "$@" ;;
  *)
    sed -n '2,11s/^# \?//p' "$0" >&2
    exit 2
    ;;
esac
