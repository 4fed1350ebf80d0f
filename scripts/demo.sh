#!/usr/bin/env bash
# Removes Flux from a throwaway control plane, and shows what is left. Run it as `make demo`.
set -euo pipefail

say() { printf '\n== %s\n' "$*"; }
show() { printf '$ %s\n' "$*" && "$@"; }

team() {
  cat <<YAML
---
{apiVersion: v1, kind: Namespace, metadata: {name: $1}}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: apps, namespace: $1, finalizers: [finalizers.fluxcd.io]}
spec: {interval: 10m, url: "https://git.invalid/$1"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, namespace: $1, finalizers: [finalizers.fluxcd.io]}
spec: {interval: 10m, chart: {spec: {chart: web, sourceRef: {kind: GitRepository, name: apps}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: $1
  labels: {helm.toolkit.fluxcd.io/name: web, helm.toolkit.fluxcd.io/namespace: $1}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
YAML
}

workloads() { kubectl get deployments --all-namespaces -o custom-columns=NAMESPACE:.metadata.namespace,NAME:.metadata.name,UID:.metadata.uid; }

say "Starting a throwaway control plane on loopback"
source "$(dirname "$0")/throwaway.sh"

say "Installing Flux, and three teams' releases"
flux install --export | kubectl apply --server-side -f - >/dev/null
kubectl wait --for condition=Established crd --all >/dev/null
for name in billing search shop; do team $name; done | kubectl create -f - >/dev/null
kubectl create configmap my-own-notes --namespace flux-system >/dev/null
workloads

say "Making a mess: the HelmRelease CRD is stuck terminating, and a backup tool holds one GitRepository"
kubectl patch gitrepository apps --namespace shop --type json \
  --patch '[{"op": "add", "path": "/metadata/finalizers/-", "value": "backup.example.com/hold"}]' >/dev/null
kubectl delete crd helmreleases.helm.toolkit.fluxcd.io --wait=false >/dev/null
kubectl wait helmreleases --all --all-namespaces --for 'jsonpath={.metadata.deletionTimestamp}' >/dev/null
kubectl get helmreleases,gitrepositories --all-namespaces -o \
  custom-columns=KIND:.kind,NAMESPACE:.metadata.namespace,DELETED:.metadata.deletionTimestamp,FINALIZERS:.metadata.finalizers

say "Starting the operator"
kubectl apply -f "$scripts/../crds" -f "$scripts/operator-rbac.yaml" >/dev/null
kubectl wait --for condition=Established crd/teardownrequests.teardown.dev >/dev/null
background "$teardown" controller --kubeconfig "$dir/operator.kubeconfig" \
  --namespace teardown-system --listen 127.0.0.1:0 >"$dir/operator.log" 2>&1
# The operator distrusts a request made before the admission policy can have come into force.
sleep 2

say "Applying one request"
tee "$dir/request.yaml" <<YAML
apiVersion: teardown.dev/v1alpha1
kind: TeardownRequest
metadata:
  name: flux
spec:
  target:
    installNamespace: flux-system
    profiles: [flux]
  deletionPolicy: Orphan
YAML
kubectl apply -f "$dir/request.yaml" >/dev/null
printf '\n$ kubectl get tdr --watch\n'
background kubectl get tdr --watch
kubectl wait tdr/flux --for condition=Stalled --timeout 2m >/dev/null
sleep 0.5

say "The backup tool's finalizer is not Flux's, so it stays, and the request says so"
kubectl get tdr flux -o 'jsonpath={range .status.stuck[*]}{.kind} {.namespace}/{.name}: {.message}{"\n"}  {.remedy}{"\n"}{end}'

say "The backup tool lets go, and the request goes on by itself"
kubectl patch gitrepository apps --namespace shop --type merge --patch '{"metadata": {"finalizers": null}}' >/dev/null
kubectl wait tdr/flux --for condition=Complete --timeout 2m >/dev/null
sleep 0.5

say "Flux is gone"
show kubectl get crds,clusterroles,clusterrolebindings,all --all-namespaces --selector app.kubernetes.io/part-of=flux 2>&1

say "The workloads keep their UIDs, and the namespace keeps what was not Flux's"
workloads
show kubectl get configmap my-own-notes --namespace flux-system
