apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: olm
spec:
  checkedVersion: Operator Lifecycle Manager 0.46
  onDelete: >-
    A ClusterServiceVersion takes its operator, its Subscription and the CRDs that it owns. Their
    custom resources go first, and the operator cleans up after them.
  onOrphan: >-
    A ClusterServiceVersion takes its operator, its Subscription and the CRDs that it owns, with their
    custom resources. What that operator made stays.
  # No install and no finalizers: this is for operators that OLM installed, while OLM runs on.
  kinds:
    - match: {group: operators.coreos.com, kinds: [ClusterServiceVersion]}
      installs: true
      stopsByDeletion: true
      deletesLabelled: {olm.owner: $name, olm.owner.namespace: $namespace, olm.owner.kind: ClusterServiceVersion}
      restoreStatus: []
      references:
        - path: "spec.customresourcedefinitions.owned[].name"
          group: apiextensions.k8s.io
          kind: CustomResourceDefinition
          takes: {}
          needed: true
          # OLM copies it into every namespace that the operator watches.
          when: &original
            - [{path: "metadata.labels[olm.copiedFrom]", isNot: ["*"]}]
        - path: "spec.customresourcedefinitions.required[].name"
          group: apiextensions.k8s.io
          kind: CustomResourceDefinition
          needed: true
          when: *original

    - match: {group: operators.coreos.com, kinds: [Subscription]}
      restoreStatus: []
      references:
        - {path: status.installedCSV, group: operators.coreos.com, kind: ClusterServiceVersion, follows: true}
        - {path: status.currentCSV, group: operators.coreos.com, kind: ClusterServiceVersion, follows: true}
