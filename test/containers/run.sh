#!/usr/bin/env bash
# Tests what is shipped: the package and the workflow, then the image, the manifests and compose in the container lab.
# Arguments go to vitest, and select tests of the lab alone. `java` and `readiness` run only when named, and one at
# a time: their JVMs need both cores.
# A machine that cannot run the lab fails and says why, unless CONTAINER_LAB=optional.
set -euo pipefail
cd "$(dirname "$0")/../.."
PATH=$PWD/node_modules/.bin:$PATH
lab=lab/containers/lab.sh

if (($# == 0)); then vitest run --root test/containers/shipping --maxWorkers 3; fi

if ! "$lab" check; then
  [[ ${CONTAINER_LAB:-} == optional ]] || exit 1
  echo 'SKIPPED: the tests on Kubernetes and Docker, for the reason above.' >&2
  exit 0
fi

# Nothing can be fetched inside the lab.
tsx lab/kubelet/prepare.ts &
"$lab" install
wait $!

trap '"$lab" down' EXIT
"$lab" up
run=("$lab" run vitest run --project containers)
if (($#)); then
  "${run[@]}" "$@"
else
  "${run[@]}" --exclude '**/{fleet,java,readiness}.test.ts'
  # It changes the whole cluster.
  "${run[@]}" fleet
fi
