# shellcheck shell=bash disable=SC2034
# Paths and helpers that every script of the container lab shares.

HERE=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
LAB_DIR=$(realpath -m "${LAB_DIR:-$HOME/.cache/nacos-prestop}")
LAB=$LAB_DIR/containers
TOOLS=$LAB/tools IMAGES=$LAB/images STATE=$LAB/state
DEB=$TOOLS/deb
LAB_PATH=$TOOLS/bin:$TOOLS/conda/bin:$DEB/usr/bin:$DEB/usr/sbin

# These addresses exist only inside the lab's network namespace.
NODE_IP=10.88.0.1 POD_NET=10.88.0.0/24 SERVICE_NET=10.96.0.0/24

CLIENT_ENV=(
  CONTAINER_LAB_NODE_IP="$NODE_IP"
  DOCKER_HOST=unix:///run/docker-lab.sock DOCKER_CONFIG="$STATE/etc/docker-client"
  KUBECONFIG="$STATE/etc/kubeconfig" KUBECACHEDIR="$STATE/lib/kubectl"
)

die() {
  echo "container lab: $*" >&2
  exit 1
}

wait_for() { # SECONDS WHAT COMMAND...
  local end=$((SECONDS + $1)) what=$2
  shift 2
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < end)) || die "timed out waiting for $what; see $STATE/log"
    sleep 0.3
  done
}

daemon() { "$@" >"/var/log/$1.log" 2>&1 & }

# Empties DIR and runs COMMAND to fill it, unless it was last filled from the same INPUTS.
make_once() { # DIR INPUTS COMMAND
  local stamp
  stamp=$(sha256sum <<<"$2")
  [[ $(cat "$1/stamp" 2>/dev/null) != "$stamp" ]] || return 0
  rm -rf --one-file-system "$1"
  mkdir -p "$1"
  "$3"
  echo "$stamp" >"$1/stamp"
}
