# Sourced by scripts that take the path of teardown. Starts a control plane on loopback, which ends with them.

teardown=$(realpath "${1:?usage: $0 PATH-OF-TEARDOWN}")
scripts=$(dirname "$(realpath "$0")")
dir=$(mktemp -d -t teardown-demo-XXXXXX)
children=()

# Nothing here may see the user's kubeconfig or go through their proxy.
export HOME=$dir KUBECONFIG=$dir/admin.kubeconfig
unset HTTPS_PROXY https_proxy KUBERNETES_SERVICE_HOST

finish() {
  local code=$?
  ((code == 0)) || tail -n 5 "$dir"/*.log >&2 || true
  ((${#children[@]} == 0)) || { kill -KILL "${children[@]}" && wait; } 2>/dev/null || true
  rm -rf "$dir"
}
trap finish EXIT

background() {
  setpriv --pdeathsig KILL "$@" &
  children+=($!)
}

start_part() { background "$scripts/control-plane.sh" "$1" "$dir" >"$dir/$1.log" 2>&1; }

eventually() {
  for _ in $(seq 300); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.2
  done
  echo "gave up waiting for: $*" >&2
  exit 1
}

free_port() {
  local port
  while port=$((20000 + RANDOM % 12000)) && grep -qsi ":$(printf %04x $port) " /proc/net/{tcp,tcp6,udp}; do :; done
  echo $port
}

"$scripts/control-plane.sh" prepare "$dir" "$(free_port)"
start_part etcd
start_part kube-apiserver
eventually kubectl get --raw /readyz
start_part kube-controller-manager
