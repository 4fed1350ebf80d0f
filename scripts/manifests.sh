#!/usr/bin/env bash
# Copies crds/ into the chart, and renders deploy/ from the chart.
#
#   manifests.sh ROOT    where ROOT holds crds/, charts/ and deploy/
set -euo pipefail
cd "$1"

# Helm never upgrades what is in a chart's crds/ folder, so these are templates.
api=charts/teardown/templates/api
rm -rf $api
cp -R crds $api

render() {
  echo "# Rendered from charts/teardown by \`make manifests\`. Do not edit."
  # Helm's versions differ in the blank lines that they print.
  helm template teardown charts/teardown --namespace teardown-system --kube-version 1.30.0 "${@/#/--show-only=templates/}" |
    awk '/^$/ { held = held "\n"; next } !/^---$/ { printf "%s", held } { held = "" } !/^# Source: /'
}
render 'api/*' >deploy/api.yaml
render rbac.yaml deployment.yaml monitoring.yaml >deploy/operator.yaml
