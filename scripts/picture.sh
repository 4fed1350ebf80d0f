#!/usr/bin/env bash
# Frees a stuck namespace on a throwaway control plane, and prints the terminal as SVG. Run it as `make picture`.
set -euo pipefail
source "$(dirname "$0")/throwaway.sh"

{
  flux install --export | kubectl apply --server-side -f -
  kubectl wait --for condition=Established crd --all
  kubectl create -f - <<YAML
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: apps, namespace: shop, finalizers: [finalizers.fluxcd.io]}
spec: {interval: 10m, url: "https://git.invalid/shop"}
YAML
  kubectl delete deployments --all --namespace flux-system --cascade=foreground
  kubectl delete namespace shop --wait=false
  kubectl wait namespace/shop --for condition=NamespaceFinalizersRemaining --timeout 1m
} >"$dir/set-up.log" 2>&1

cd "$dir"
export PATH=$(dirname "$teardown"):$PATH CLICOLOR_FORCE=1
for command in "kubectl get namespace shop" "teardown remove namespace/shop --orphan --yes --backup shop.backup"; do
  printf '\e[1m$ %s\e[0m\n' "$command"
  $command 2>&1
done >screen

rows=$(wc -l <screen)
cat <<SVG
<svg xmlns="http://www.w3.org/2000/svg" width="710" height="$((rows * 18 + 28))" font-family="monospace" font-size="14" fill="#e6edf3">
<style>text{white-space:pre} .c1{font-weight:bold} .c2{fill:#8b949e} .c31{fill:#ff7b72} .c32{fill:#56d364} .c33{fill:#e3b341} .c36{fill:#76e3ea}</style>
<rect width="100%" height="100%" rx="8" fill="#0d1117"/>
SVG
# Each run of colour codes begins a span with those classes.
sed -E 's/&/\&amp;/g; s/</\&lt;/g; s/m\x1b\[/ c/g; s/\x1b\[([0-9 c]+)m/<\/tspan><tspan class="c\1">/g' screen |
  awk '{ printf "<text x=\"16\" y=\"%d\" xml:space=\"preserve\"><tspan>%s</tspan></text>\n", NR * 18 + 10, $0 }'
echo '</svg>'
