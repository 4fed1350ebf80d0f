apiVersion: v1
kind: Namespace
metadata:
  name: teardown-system
  labels:
    app.kubernetes.io/part-of: teardown
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    fluxcd.controlplane.io/prune: disabled
    kustomize.toolkit.fluxcd.io/prune: disabled
