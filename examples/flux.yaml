# Removes Flux and leaves what it deployed running. It also finishes a removal that went wrong:
# controllers gone, HelmReleases holding their finalizer, CRDs stuck terminating.
apiVersion: teardown.dev/v1alpha1
kind: TeardownRequest
metadata:
  name: flux
spec:
  target:
    installNamespace: flux-system
    profiles: [flux]
  deletionPolicy: Orphan
