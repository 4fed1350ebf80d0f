#!/usr/bin/env bash
# The parts of a throwaway Kubernetes control plane on loopback, for the tests and the demo.
# There is no node, so Pods stay Pending.
#
#   control-plane.sh prepare DIR PORT    write keys, and DIR/USER.kubeconfig for each user
#   control-plane.sh PART DIR [FLAG...]  become etcd, kube-apiserver or kube-controller-manager
set -euo pipefail

part=$1
cd "$2"
shift 2

prepare() {
  local user token group
  echo "$1" >port
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 7 \
    -subj /CN=throwaway-ca -keyout ca.key -out ca.crt 2>/dev/null
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 7 \
    -subj /CN=kube-apiserver -keyout server.key -out server.crt -CA ca.crt -CAkey ca.key \
    -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE 2>/dev/null
  token=$(openssl rand -hex 16)
  for user in admin controller-manager stand-in cli operator; do
    # The operator has only the rights that it is granted.
    [[ $user == operator ]] && group=operators || group=system:masters
    echo "$user-$token,$user,$user,$group" >>tokens.csv
    cat >"$user.kubeconfig" <<YAML
apiVersion: v1
kind: Config
current-context: throwaway
clusters: [{name: throwaway, cluster: {server: "https://127.0.0.1:$1", certificate-authority: "$PWD/ca.crt"}}]
users: [{name: $user, user: {token: $user-$token}}]
contexts: [{name: throwaway, context: {cluster: throwaway, user: $user}}]
YAML
  done
}

# Most of these processes' short lives would otherwise go to collecting garbage.
export GOGC=${GOGC:-400}

case $part in
prepare)
  umask 077
  prepare "$1"
  ;;
etcd)
  # These addresses name socket files in DIR. A short election timeout makes it lead at once.
  exec etcd --data-dir etcd --unsafe-no-fsync --logger zap --log-level error \
    --heartbeat-interval 10 --election-timeout 50 \
    --listen-client-urls unix://etcd:1 --advertise-client-urls unix://etcd:1 \
    --listen-peer-urls unix://etcd:2 --initial-advertise-peer-urls unix://etcd:2 \
    --initial-cluster default=unix://etcd:2 "$@"
  ;;
kube-apiserver)
  exec kube-apiserver --etcd-servers unix://etcd:1 \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port "$(<port)" \
    --endpoint-reconciler-type none --service-cluster-ip-range 127.64.0.0/16 \
    --tls-cert-file server.crt --tls-private-key-file server.key \
    --token-auth-file tokens.csv --authorization-mode RBAC \
    --service-account-key-file server.crt --service-account-signing-key-file server.key \
    --service-account-issuer https://kubernetes.default.svc --profiling=false "$@"
  ;;
kube-controller-manager)
  exec kube-controller-manager --kubeconfig controller-manager.kubeconfig --secure-port 0 --leader-elect=false \
    --kube-api-qps 2000 --kube-api-burst 4000 --root-ca-file ca.crt \
    --controllers garbagecollector,namespace,serviceaccount,root-ca-cert-publisher,clusterrole-aggregation,deployment,replicaset,statefulset,daemonset,job,pvc-protection,pv-protection \
    "$@"
  ;;
*)
  echo "usage: control-plane.sh prepare|etcd|kube-apiserver|kube-controller-manager DIR" >&2
  exit 2
  ;;
esac
