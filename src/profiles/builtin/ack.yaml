apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: ack
spec:
  checkedVersion: the runtime of AWS Controllers for Kubernetes 0.61.0
  onDelete: >-
    Each object destroys its AWS resource, databases and buckets included, unless the object, its namespace
    or its controller has the deletion policy retain. The plan sees only the object's own policy.
  onOrphan: AWS resources stay, and go on costing money, with nothing managing them.
  # Each service's controller is an install of its own, which scan finds by the general rules.
  kinds:
    - match: {group: rds.services.k8s.aws, kinds: [DBCluster, DBInstance, GlobalCluster]}
      holds: {what: Databases}
    - match: {group: dynamodb.services.k8s.aws, kinds: [Table, GlobalTable]}
      holds: {what: Databases}
    - match: {group: "*.services.k8s.aws", kinds: [DBSnapshot, DBClusterSnapshot, Snapshot]}
      holds: {what: Snapshots}
    - match: {group: eks.services.k8s.aws, kinds: [Cluster]}
      holds: {what: Clusters}
    - match: {group: ec2.services.k8s.aws, kinds: [Instance]}
      holds: {what: Instances}
    - match: {group: elbv2.services.k8s.aws, kinds: [LoadBalancer]}
      holds: {what: Balancers}
    - match: {group: "*.services.k8s.aws"}
      holds: {what: Other}
      # The read-only annotation counts only behind a feature gate, so it spares nothing here.
      cleanupWhen:
        - [{path: "metadata.annotations[services.k8s.aws/deletion-policy]", isNot: [retain]}]
    - match: {group: services.k8s.aws, kinds: [FieldExport, IAMRoleSelector]}
      cleanupWhen: []
