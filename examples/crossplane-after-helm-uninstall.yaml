# Removes what `helm uninstall` left of Crossplane, with or without the release's record, so that
# it can be installed again. Cloud resources stay.
apiVersion: teardown.dev/v1alpha1
kind: TeardownRequest
metadata:
  name: crossplane
spec:
  target:
    installNamespace: crossplane-system
    helmRelease: {name: crossplane}
    profiles: [crossplane]
  deletionPolicy: Orphan
