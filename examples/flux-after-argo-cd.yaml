# After a move to Argo CD: flux-system is stuck terminating, and Flux's CRDs linger.
apiVersion: teardown.dev/v1alpha1
kind: TeardownRequest
metadata:
  name: flux-after-argo-cd
spec:
  target:
    installNamespace: flux-system
    profiles: [flux]
  deletionPolicy: Orphan
  namespacePolicy: DeleteIfEmpty
  # An Application that applies a Flux object would put it back. This suspends that Application,
  # with all else that it applies; the default, Block, names it and waits for you.
  sharedManagerPolicy: Suspend
