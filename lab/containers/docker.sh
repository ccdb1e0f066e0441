# shellcheck shell=bash
# Sourced by boot.sh: starts the Docker engine, with compose, buildx and the stand-in images.

mkdir -p "$DOCKER_CONFIG/cli-plugins"
ln -s "$TOOLS"/plugins/bin/docker-{compose,buildx} "$DOCKER_CONFIG/cli-plugins/"
echo '{}' >daemon.json

daemon dockerd --config-file daemon.json --host "$DOCKER_HOST" --group root \
  --storage-driver overlay2 --exec-opt native.cgroupdriver=cgroupfs \
  --dns 127.0.0.1 --ip 127.0.0.1 --ip-masq=false
wait_for 60 "the Docker engine" docker version
for image in "$IMAGES"/{busybox,node,for-builds/maven}.tar; do docker load --quiet --input "$image"; done
