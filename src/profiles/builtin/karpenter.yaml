apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: karpenter
spec:
  checkedVersion: Karpenter 1.14.1, with the AWS provider
  onDelete: >-
    Every node that Karpenter launched is drained and its instance terminated. Run the teardown, and
    Karpenter itself, on other nodes.
  onOrphan: >-
    Nodes keep running, but deleting one no longer terminates its instance. If Karpenter is installed
    again, it terminates every instance of its own that has no NodeClaim.
  keepCrdsBecause: Without their NodeClaims, a Karpenter that is installed later terminates every node.
  install:
    # Not autoscaling.x-k8s.io, which the chart ships and the cluster autoscaler serves too.
    apiGroups: [karpenter.sh, karpenter.k8s.aws]
    selectors:
      - {app.kubernetes.io/name: karpenter}
    objects:
      - {group: rbac.authorization.k8s.io, kind: Role, namespace: kube-system, name: "*-dns", labels: {app.kubernetes.io/name: karpenter}}
      - {group: rbac.authorization.k8s.io, kind: RoleBinding, namespace: kube-system, name: "*-dns", labels: {app.kubernetes.io/name: karpenter}}
      - {group: coordination.k8s.io, kind: Lease, name: karpenter-leader-election}
  finalizers:
    # On Nodes as well as NodeClaims.
    - karpenter.sh/termination
    - karpenter.k8s.aws/termination
  kinds:
    - match: {group: karpenter.sh, kinds: [NodePool]}
      references:
        - {path: spec.template.spec.nodeClassRef}
    - match: {group: karpenter.sh, kinds: [NodeClaim]}
      holds: {what: Instances}
      # The provider terminates every instance that has no NodeClaim.
      cleansUpUnasked: [[]]
      # Without its conditions it would launch another instance.
      restoreStatus: [providerID, nodeName, imageID, capacity, allocatable, conditions]
      references:
        - {path: spec.nodeClassRef}
