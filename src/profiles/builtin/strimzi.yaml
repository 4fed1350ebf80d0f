apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: strimzi
spec:
  checkedVersion: Strimzi 1.2.0, and 1.3.0 before its release
  onDelete: >-
    Every managed KafkaTopic deletes its topic and messages, then the Kafka clusters stop and their
    certificate authorities are deleted. Volume claims go too where storage sets deleteClaim.
  onOrphan: >-
    Brokers keep running with their topics, but a broker Pod that is deleted or evicted is not made
    again, and certificates are not renewed. Each entity operator is left at zero replicas.
  keepCrdsBecause: Without the custom resources, no later Strimzi can make a lost broker Pod again.
  install:
    # Exact groups: the access operator uses another subgroup.
    apiGroups: [kafka.strimzi.io, core.strimzi.io]
    selectors:
      - {app: strimzi}
    objects:
      - {group: coordination.k8s.io, kind: Lease, name: strimzi-cluster-operator}
    # While it runs, deleting a KafkaTopic deletes the topic, with or without a finalizer.
    alsoStop:
      - {group: apps, kind: Deployment, labels: {app.kubernetes.io/name: entity-operator, strimzi.io/kind: Kafka}}
    keeps:
      # Certificate authorities have no owner with generateSecretOwnerReference: false.
      - {kind: Secret, labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator}}
      # Its examples put the operator's label on the user's monitoring.
      - {kind: ConfigMap, name: "*-metrics", labels: &example {app: strimzi}}
      - {kind: Service, labels: *example}
      - {kind: ServiceAccount, name: prometheus-server, labels: *example}
      - {group: apps, kind: Deployment, name: grafana, labels: *example}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: prometheus-server, labels: *example}
      - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding, name: prometheus-server, labels: *example}
      - {group: monitoring.coreos.com, kind: Alertmanager, labels: *example}
      - {group: monitoring.coreos.com, kind: PodMonitor, labels: *example}
      - {group: monitoring.coreos.com, kind: Prometheus, labels: *example}
      - {group: monitoring.coreos.com, kind: PrometheusRule, labels: *example}
  finalizers:
    - strimzi.io/topic-operator
    - strimzi.io/auto-rebalancing
  kinds:
    - match: {group: kafka.strimzi.io, kinds: [KafkaTopic]}
      cleanupWhen: &managed
        - [{path: "metadata.annotations[strimzi.io/managed]", isNot: ["false"]}]
      cleansUpUnasked: *managed
      references:
        # Its controller runs as part of that cluster.
        - {path: "metadata.labels[strimzi.io/cluster]", group: kafka.strimzi.io, kind: Kafka, needed: true}
    - match: {group: kafka.strimzi.io, kinds: [KafkaUser, KafkaRebalance]}
      references:
        - {path: "metadata.labels[strimzi.io/cluster]", group: kafka.strimzi.io, kind: Kafka}
    - match: {group: kafka.strimzi.io, kinds: [KafkaRebalance]}
      cleanupWhen: []
    - match: {group: kafka.strimzi.io, kinds: [KafkaConnector]}
      references:
        - {path: "metadata.labels[strimzi.io/cluster]", group: kafka.strimzi.io, kind: KafkaConnect}
    - match: {group: kafka.strimzi.io, kinds: [KafkaUser, KafkaConnector]}
      cleansUpUnasked: [[]]
    # The brokers go with their node pool.
    - match: {group: kafka.strimzi.io, kinds: [KafkaTopic, KafkaUser]}
      goesBefore:
        - {group: kafka.strimzi.io, kinds: [KafkaNodePool]}
