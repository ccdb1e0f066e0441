#!/usr/bin/env bash
# Fetches the lab's programs from conda-forge and Debian into one folder.
set -euo pipefail
# shellcheck source=lab/containers/common.sh
source "$(dirname "$0")/common.sh"

KUBE_VERSION=${KUBE_VERSION:-1.34.3}
# Compose 5 also runs on this engine, but it rejects conda-forge's buildx, which reports its version as 0.0.0.
DOCKER_PLUGINS=(docker-compose=2.40.1 docker-buildx=0.29.1)
DEBIAN_PACKAGES=(
  docker.io containerd runc containernetworking-plugins tini busybox-static mmdebstrap
  iptables libip4tc2 libip6tc2 libxtables12 libnetfilter-conntrack3 libnfnetlink0 libnftnl11 libmnl0
  libseccomp2 libdevmapper1.02.1
)

conda() { # FOLDER PACKAGE...
  MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$LAB_DIR/mamba} micromamba create -q -y -c conda-forge -p "$TOOLS/$1" "${@:2}"
}

# Runs an unpacked program with the unpacked libraries.
wrap() { # NAME COMMAND...
  local libs=$DEB/usr/lib/x86_64-linux-gnu
  printf '#!/bin/sh\nLD_LIBRARY_PATH=%s XTABLES_LIBDIR=%s exec %s "$@"\n' \
    "$libs:$DEB/lib/x86_64-linux-gnu" "$libs/xtables" "${*:2}" >"$TOOLS/bin/$1"
  chmod +x "$TOOLS/bin/$1"
}

install_tools() {
  local name
  mkdir "$TOOLS"/{bin,debs,deb}
  conda conda etcd kubernetes-{server,node,client}="$KUBE_VERSION"
  conda plugins --no-deps "${DOCKER_PLUGINS[@]}"

  # Unpack rather than install: no package script runs, so no service can start.
  apt-get update -qq
  (cd "$TOOLS/debs" && apt-get download -qq -o APT::Sandbox::User=root "${DEBIAN_PACKAGES[@]}")
  printf '%s\0' "$TOOLS"/debs/*.deb | xargs -0 -P 2 -I{} dpkg -x {} "$DEB"
  rm -r "$TOOLS/debs"

  for name in ip{,6}tables{,-save,-restore}; do wrap "$name" "$DEB/usr/sbin/xtables-nft-multi" "$name"; done
  for name in runc dockerd; do wrap "$name" "$DEB/usr/sbin/$name"; done
}

make_once "$TOOLS" "$KUBE_VERSION $(cat "$0")" install_tools
