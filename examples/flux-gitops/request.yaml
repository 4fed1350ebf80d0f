# Commit this to the folder that sync.yaml names. Leave it there afterwards, or remove it: a
# request that has succeeded never acts again, even if Flux makes it anew.
apiVersion: teardown.dev/v1alpha1
kind: TeardownRequest
metadata:
  name: retire-cert-manager
spec:
  target:
    installNamespace: cert-manager
    profiles: [cert-manager]
  deletionPolicy: Orphan
