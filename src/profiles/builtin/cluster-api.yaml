apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: cluster-api
spec:
  checkedVersion: Cluster API 1.14.0
  onDelete: Each Cluster is destroyed, with its machines, its network and all that ran in it.
  onOrphan: Workload clusters keep running, and nothing scales or repairs them.
  # Each provider is an install of its own, which scan finds by the general rules.
  kinds:
    - match: {group: cluster.x-k8s.io, kinds: [Cluster]}
      holds: {what: Clusters}
      suspend: {path: spec.paused, value: "true", onDelete: Hangs}
      # Its controller removes its parts in the right order. Deleting one of those first can leak the rest.
      goesBefore:
        - {group: "*.cluster.x-k8s.io"}
        - {group: cluster.x-k8s.io, kinds: [ClusterClass, Machine, MachineDeployment, MachinePool, MachineSet]}
    - match: {group: cluster.x-k8s.io, kinds: [Machine, MachinePool]}
      holds: {what: Instances}
    # Listed so that clusterName, which points back at the owner, is not taken for a use.
    - match: {group: cluster.x-k8s.io}
      references: &parts
        - {path: spec.infrastructureRef}
        - {path: spec.controlPlaneRef}
    - match: {group: controlplane.cluster.x-k8s.io}
      references: *parts
