# Removes Flux from a namespace that may hold things of yours, whatever its labels say.
apiVersion: teardown.dev/v1alpha1
kind: TeardownRequest
metadata:
  name: flux-shared-namespace
spec:
  target:
    installNamespace: flux-system
    profiles: [flux]
  deletionPolicy: Orphan
  # The namespace goes only if nothing but Flux was in it. The default, Keep, never deletes it.
  namespacePolicy: DeleteIfEmpty
