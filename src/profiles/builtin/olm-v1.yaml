apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: olm-v1
spec:
  checkedVersion: operator-controller after 1.11.0
  onDelete: >-
    A ClusterExtension takes its operator and its CRDs. Their custom resources go first, and the
    operator cleans up after them.
  onOrphan: >-
    A ClusterExtension takes its operator and its CRDs, with their custom resources. What that operator
    made stays.
  # No install and no finalizers, as in olm: this is for operators that OLM installed, while OLM runs on.
  kinds:
    - match: {group: olm.operatorframework.io, kinds: [ClusterExtension, ClusterObjectSet]}
      installs: true
      cleanupWhen: []
      restoreStatus: []
    # It also applies objects that it does not own: those marked helm.sh/resource-policy: keep.
    - match: {group: olm.operatorframework.io, kinds: [ClusterExtension]}
      manages:
        byOwner: true
        nameLabel: olm.operatorframework.io/owner-name
        prunesWhen: [[]]
        spares:
          - [{path: "metadata.annotations[helm.sh/resource-policy]", is: [keep]}]
