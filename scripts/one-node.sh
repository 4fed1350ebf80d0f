#!/usr/bin/env bash
# A throwaway Kubernetes cluster with one real node, shut in namespaces of its own.
#
#   one-node.sh up DIR           start it in DIR, which must not exist
#   one-node.sh exec DIR CMD...  run CMD in its network, with KUBECONFIG set
#   one-node.sh load DIR         import an image archive from standard input
#   one-node.sh down DIR         stop it and remove DIR
#
# Needs root, and Linux 5.13 or later with user namespaces, overlayfs, veth, bridges and nftables.
# On PATH: etcd, kube-{apiserver,controller-manager,scheduler,proxy}, kubelet, kubectl, containerd with
# ctr and its runc-v2 shim, crun, nft, a static busybox, ip, pgrep, openssl and util-linux.
# In CNI_PATH (default /usr/lib/cni): the bridge, host-local and loopback plugins.
#
# The cluster's root is an unprivileged user outside, sees cgroups and sysctls read-only, and has no
# route out. So resource limits are not enforced, no image is pulled, and there is no DNS.
# The node sees DIR as /var/lib. Logs are in DIR/log. The image localhost/busybox:1 is there already.
set -euo pipefail
umask 022

outer_root=1000000
programs=(etcd kube-{apiserver,controller-manager,scheduler,proxy} kubelet containerd{,-shim-runc-v2} crun nft
  "${CNI_PATH:-/usr/lib/cni}"/{bridge,host-local,loopback})

die() { echo "one-node: $*" >&2 && exit 1; }

# The start time tells our process from a later one with the same number.
started() { cut -d' ' -f22 "/proc/$1/stat" 2>/dev/null; }
running() { [[ -f $dir/pid ]] && read -r pid since <"$dir/pid" && [[ $(started "$pid") == "$since" ]]; }

stop() {
  if running; then kill -KILL "$pid"; fi
  while running; do sleep 0.1; done
}

enter() {
  running || die "no cluster runs in $dir"
  KUBECONFIG=$dir/kubeconfig KUBECACHEDIR=$dir/cache NO_PROXY='*' no_proxy='*' exec nsenter --target "$pid" --net "$@"
}
inside() (enter "$@")

await() {
  local end=$((SECONDS + 120))
  until "$@" >/dev/null 2>&1; do
    running && ((SECONDS < end)) || die "gave up on: $*; see $dir/log"
    sleep 0.2
  done
}

configure() {
  local token new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 7)
  "${new[@]}" -subj /CN=throwaway-ca -keyout ca.key -out ca.crt 2>/dev/null
  "${new[@]}" -subj /CN=node -keyout server.key -out server.crt -CA ca.crt -CAkey ca.key \
    -addext subjectAltName=IP:10.244.0.1,IP:10.96.0.1 -addext basicConstraints=CA:FALSE \
    -addext extendedKeyUsage=serverAuth,clientAuth 2>/dev/null
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >tokens.csv
  cat >kubeconfig <<YAML
apiVersion: v1
kind: Config
current-context: node
clusters: [{name: node, cluster: {server: "https://10.244.0.1:6443", certificate-authority: ca.crt}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: node, context: {cluster: node, user: admin}}]
YAML
  cat >kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletInUserNamespace: true}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failCgroupV1: false
failSwapOn: false
evictionHard: {memory.available: "0%"}
imageGCHighThresholdPercent: 100
makeIPTablesUtilChains: false
resolvConf: ""
authentication: {x509: {clientCAFile: ca.crt}}
authorization: {mode: AlwaysAllow}
YAML
  cat >containerd.toml <<TOML
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
cni = {bin_dir = "/var/lib/bin", conf_dir = "/var/lib/net.d"}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {BinaryName = "/var/lib/bin/runtime"}
TOML
  cat >net.d/pods.conflist <<JSON
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods", "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "10.96.0.0/16"}]}}]}
JSON
  printf '#!/bin/sh\nexec crun --cgroup-manager=disabled "$@"\n' >bin/runtime
  chmod +x bin/runtime
}

# Process 1 of the namespaces. When it ends, the kernel ends all the others and drops the mounts.
node() {
  mount --no-canonicalize --bind . /var/lib
  cd /var/lib
  mount --bind log /var/log
  mount -t tmpfs tmpfs /run
  mount --bind -o ro /proc/sys /proc/sys
  mount --bind /proc/sys/net /proc/sys/net
  mount -o remount,bind,rw /proc/sys/net
  findmnt --raw --noheadings --submounts --output TARGET /sys | xargs -n1 mount -o remount,bind,ro
  # crun will not run where it sees both versions of cgroups, even to use neither.
  if [[ -d /sys/fs/cgroup/unified ]]; then mount -t tmpfs -o ro tmpfs /sys/fs/cgroup/unified; fi
  mount --make-rshared /
  hostname node
  ip link set lo up
  ip link add pods address 02:00:00:00:00:01 up type bridge
  ip address add 10.244.0.1/24 dev pods
  ip route add 10.96.0.0/16 dev pods
  echo 1 >/proc/sys/net/ipv4/ip_forward

  export PATH=/var/lib/bin:$PATH HOME=/var/lib TMPDIR=/run NO_PROXY='*' no_proxy='*'
  start() { "$@" >"log/$1.log" 2>&1 & }
  start containerd --config containerd.toml
  start etcd --data-dir etcd --unsafe-no-fsync --logger zap --log-level error
  start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address 10.244.0.1 \
    --service-cluster-ip-range 10.96.0.0/16 --tls-cert-file server.crt --tls-private-key-file server.key \
    --token-auth-file tokens.csv --authorization-mode RBAC --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file server.crt --service-account-signing-key-file server.key \
    --kubelet-client-certificate server.crt --kubelet-client-key server.key --kubelet-preferred-address-types InternalIP
  until [[ -e api-is-up ]]; do sleep 0.1; done
  start kube-controller-manager --kubeconfig kubeconfig --secure-port 0 --leader-elect=false --root-ca-file ca.crt \
    --flex-volume-plugin-dir /run/flex
  start kube-scheduler --kubeconfig kubeconfig --secure-port 0 --leader-elect=false
  start kube-proxy --kubeconfig kubeconfig --proxy-mode nftables --cluster-cidr 10.244.0.0/24 \
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
  start kubelet --kubeconfig kubeconfig --config kubelet.yaml --node-ip 10.244.0.1 --volume-plugin-dir /run/flex
  wait
}

up() {
  local name
  for name in "${programs[@]}" kubectl ctr busybox; do command -v "$name" >/dev/null || die "$name is missing"; done
  mkdir -m 700 "$dir"
  cd "$dir"
  touch pid
  mkdir -p bin log net.d busybox/bin
  configure
  chown -R $outer_root:$outer_root .
  # The cluster's root may not be able to reach the folders that these are in.
  command -v "${programs[@]}" | while read -r name; do cp -lL "$name" bin/ 2>/dev/null || cp -L "$name" bin/; done

  trap stop EXIT
  export -f node
  setsid unshare --user --keep-caps --mount --net --ipc --uts --pid --fork --kill-child --mount-proc bash -c '
    until grep -q . /proc/self/gid_map; do sleep 0.05; done
    exec setpriv --reuid 0 --regid 0 --clear-groups --inh-caps -all bash -ec node' >log/node.log 2>&1 </dev/null &
  until pid=$(pgrep --parent $!); do kill -0 $! || die "$(<log/node.log)"; done
  echo "$pid $(started "$pid")" >pid
  for name in uid gid; do echo "0 $outer_root 65536" >"/proc/$pid/${name}_map"; done

  cp "$(command -v busybox)" busybox/bin/
  for name in $(busybox --list); do [[ -e busybox/bin/$name ]] || ln -s busybox "busybox/bin/$name"; done
  await test -S "/proc/$pid/root/run/containerd/containerd.sock"
  image localhost/busybox:1 busybox
  ENTRYPOINT='/bin/sleep inf' image localhost/pause:1 busybox
  await inside kubectl get --raw /readyz
  touch api-is-up
  await inside kubectl get serviceaccount/default configmap/kube-root-ca.crt
  # It is up once a Pod has reached the API server through its Service.
  await inside kubectl run first --image localhost/busybox:1 --restart Never -- \
    sh -c 'until nc -w 1 10.96.0.1 443 -e true; do sleep 0.2; done'
  await inside kubectl wait pod/first --for jsonpath='{.status.phase}=Succeeded' --timeout 5s
  inside kubectl delete pod/first >/dev/null
  trap - EXIT
}

load() {
  running || die "no cluster runs in $dir"
  inside ctr -a "/proc/$pid/root/run/containerd/containerd.sock" -n k8s.io images import - >/dev/null
}

# Makes an image of a folder.
image() (
  work=$(mktemp -d -p "$dir")
  trap 'rm -rf "$work"' EXIT
  tar -C "$2" --owner 0 --group 0 -cf "$work/layer.tar" .
  cd "$work"
  entrypoint=${ENTRYPOINT:+\"${ENTRYPOINT// /\", \"}\"}
  cat >config.json <<JSON
{"os": "linux", "architecture": "$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')",
 "config": {"Entrypoint": [$entrypoint], "Env": ["PATH=/usr/bin:/bin"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum layer.tar | cut -c-64)"]}}
JSON
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$1\"], \"Layers\": [\"layer.tar\"]}]" >manifest.json
  tar -c ./* | load
)

down() {
  [[ -f $dir/pid && -d $dir/net.d ]] || die "no cluster in $dir"
  stop
  rm -rf "$dir"
}

case ${1:-}/$# in
up/2 | down/2 | load/2) dir=$(realpath -m "$2") && "$1" ;;
exec/[3-9] | exec/??*) dir=$(realpath -m "$2") && enter "${@:3}" ;;
*) sed -n '4,7s/^# *//p' "$0" >&2 && exit 2 ;;
esac
