#!/usr/bin/env bash
# Runs the tests that need a kubelet, on a throwaway node that has the image of the folder given.
#
#   test-node.sh IMAGE CONTEXT [TEST...]
set -euo pipefail
cd "$(dirname "$0")/.."

((EUID == 0)) || { echo "test-node.sh: the node needs root" >&2 && exit 1; }
cargo test --locked --test e2e --no-run

work=$(mktemp -d)
trap '[[ ! -d $work/node ]] || scripts/one-node.sh down "$work/node"; rm -rf "$work"' EXIT
store=(buildah --storage-driver vfs --root "$work/images" --runroot "$work/containers")
"${store[@]}" build --quiet --isolation chroot --file Dockerfile --tag "$1" "$2" >/dev/null
"${store[@]}" push --quiet "$1" "docker-archive:$work/image.tar:$1"

# The node's root is an unprivileged user, who must be able to reach its folder.
chmod a+x "$work"
scripts/one-node.sh up "$work/node"
scripts/one-node.sh load "$work/node" <"$work/image.tar"
filters=("${@:3}")
NODE_DIR=$work/node scripts/one-node.sh exec "$work/node" \
  cargo test --locked --offline --test e2e -- --ignored --test-threads 1 "${filters[@]:-node::}"
