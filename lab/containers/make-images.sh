#!/usr/bin/env bash
# Makes stand-ins for the images that would be pulled from a registry.
set -euo pipefail
# shellcheck source=lab/containers/common.sh
source "$(dirname "$0")/common.sh"

PROJECT=$HERE/../..

# An image is only a tar of one layer, a config that names the layer's digest, and a manifest.
pack_image() { # NAME CONFIG_JSON
  local work=$IMAGES/$1.work digest
  mkdir "$work"
  digest=$(tar -C "$IMAGES/$1" -c . | tee "$work/layer.tar" | openssl sha256 -r | cut -d' ' -f1)
  cat >"$work/config.json" <<JSON
{"architecture": "amd64", "os": "linux", "config": $2,
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$digest"]}, "history": [{}]}
JSON
  cat >"$work/manifest.json" <<JSON
[{"Config": "config.json", "RepoTags": ["localhost/$1:lab"], "Layers": ["layer.tar"]}]
JSON
  tar -C "$work" -cf "$IMAGES/$1.tar" manifest.json config.json layer.tar
  rm -rf --one-file-system "$work" "${IMAGES:?}/$1"
}

add_busybox() { # ROOT
  local name
  install -D -t "$1/bin" "$DEB/bin/busybox"
  for name in $("$1/bin/busybox" --list); do [[ -e $1/bin/$name ]] || ln -s busybox "$1/bin/$name"; done
}

# Also the pods' pause image: tini holds their namespaces open and reaps orphans.
busybox_image() {
  add_busybox "$IMAGES/busybox"
  install -t "$IMAGES/busybox/bin" "$DEB/usr/bin/tini-static"
  pack_image busybox '{"Env": ["PATH=/bin"], "Cmd": ["tini-static", "--", "sleep", "infinity"]}'
}

# A minimal Debian whose only package source is a folder with what the Dockerfile installs.
add_debian() { # ROOT
  # shellcheck disable=SC2016 # mmdebstrap's shell expands the hook
  unshare --mount "$DEB/usr/bin/mmdebstrap" --quiet --mode=root --variant=apt --include=libatomic1 \
    --dpkgopt=force-unsafe-io \
    --customize-hook='mkdir -p "$1/srv/debs/partial" && APT_CONFIG=$MMDEBSTRAP_APT_CONFIG apt-get install -qq \
      --download-only -o Dir::Cache::Archives="$1/srv/debs" -o APT::Sandbox::User=root iproute2 busybox-static' \
    bookworm "$1"
  rm -rf "$1"/usr/share/{doc,man,locale}/*
  (cd "$1/srv/debs" && rm -r partial lock && dpkg-scanpackages . >Packages 2>/dev/null)
  echo 'deb [trusted=yes] file:/srv/debs ./' >"$1/etc/apt/sources.list"
}

# This machine's Node. The official image has the build from nodejs.org, and conda-forge's starts far slower.
add_node() { # ROOT
  local to=$1/usr/local name
  install -D "$(node -p process.execPath)" "$to/bin/node"
  mkdir -p "$to/lib/node_modules"
  cp -a "$(dirname "$(dirname "$(realpath "$(command -v npm)")")")" "$to/lib/node_modules/npm"
  for name in npm npx; do ln -s "../lib/node_modules/npm/bin/$name-cli.js" "$to/bin/$name"; done
  chroot "$1" useradd --uid 1000 --create-home node
}

# Builds have no network, so their `npm ci` reads a cache that was filled here.
add_npm_cache() { # ROOT
  local work=$IMAGES/npm.work
  install -D -t "$work" "$PROJECT"/package{,-lock}.json
  npm ci --prefix "$work" --cache "$1/root/.npm" --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null
  printf 'offline=true\nregistry=%s\n' "$(npm config get registry)" >"$1/root/.npmrc"
  rm -rf "$work"
}

node_image() {
  local root=$IMAGES/node
  add_debian "$root"
  add_node "$root"
  add_npm_cache "$root"
  pack_image node '{"Cmd": ["node"], "Env": ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]}'
}

# This machine's JDK and Maven, with a repository that one build of the starter has filled.
maven_image() {
  local root=$IMAGES/maven jdk maven library
  jdk=$(dirname "$(dirname "$(realpath "$(command -v javac)")")")
  maven=$(dirname "$(dirname "$(realpath "$(command -v mvn)")")")
  add_busybox "$root"
  mkdir "$root"/{jdk,maven,tmp}
  tar -C "$jdk" -ch --exclude=src.zip --exclude='*.jsa' bin conf lib release | tar -C "$root/jdk" -x
  tar -C "$maven" -ch --exclude=settings.xml bin boot conf lib | tar -C "$root/maven" -x
  for library in $(ldd "$jdk"/{bin/java,lib/server/libjvm.so} | grep -oP '(?<=\s)/lib\S+'); do
    install -D "$library" "$root$library"
  done
  echo '<settings><offline>true</offline><localRepository>/repository</localRepository></settings>' \
    >"$root/maven/conf/settings.xml"
  cp -r "$PROJECT/spring" "$IMAGES/spring"
  mvn -B -q -f "$IMAGES/spring" -Dmaven.repo.local="$root/repository" package
  # They tie each file to the mirror that it came from.
  find "$root/repository" -name _remote.repositories -delete
  rm -r "$IMAGES/spring"
  pack_image maven '{"Env": ["PATH=/bin:/maven/bin", "JAVA_HOME=/jdk", "MAVEN_OPTS=-XX:TieredStopAtLevel=1"]}'
}

make_images() {
  busybox_image
  node_image
}

make_once "$IMAGES" "$(cat "$0" "$TOOLS/stamp" "$PROJECT/package-lock.json" && node -v)" make_images
IMAGES=$IMAGES/for-builds
make_once "$IMAGES" "$(cat "$0" && find "$PROJECT/spring" -name pom.xml -not -path '*/target/*' -exec cat {} +)" maven_image
