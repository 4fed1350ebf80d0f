# A Kustomization of the request's own. It is Ready when the teardown is complete, and fails when
# that stalls, so others can depend on it.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: retire-cert-manager
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./teardowns/cert-manager
  interval: 10m
  prune: true
  wait: true
  timeout: 30m
