apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: keda
spec:
  checkedVersion: KEDA 2.20.2
  onDelete: >-
    The autoscalers that KEDA made are deleted, and so are the Jobs of ScaledJobs. A workload stays at
    its present replicas, even zero, unless its ScaledObject sets restoreToOriginalReplicaCount.
  onOrphan: >-
    A workload that is at zero replicas stays there. The autoscalers remain, but their external
    metrics are gone, so they stop scaling on them.
  install:
    # Exact groups: the HTTP add-on uses another subgroup.
    apiGroups: [keda.sh, eventing.keda.sh]
    selectors:
      - {app.kubernetes.io/part-of: keda-operator}
    objects:
      - {kind: Secret, name: kedaorg-certs}
      - {group: coordination.k8s.io, kind: Lease, name: operator.keda.sh}
      - group: rbac.authorization.k8s.io
        kind: RoleBinding
        namespace: kube-system
        name: "*-auth-reader"
        labels: {app.kubernetes.io/part-of: keda-operator}
    namespaceLabels:
      - app.kubernetes.io/name
      - app.kubernetes.io/part-of
      - app.kubernetes.io/version
  finalizers: [finalizer.keda.sh]
  kinds:
    - match: {group: keda.sh, kinds: [ScaledObject]}
      cleanupWhen:
        - [{path: spec.advanced.restoreToOriginalReplicaCount, is: ["true"]}]
      references:
        - {path: spec.scaleTargetRef, group: apps, kind: Deployment}
    # It deletes the Jobs of any other generation.
    - match: {group: keda.sh, kinds: [ScaledJob]}
      generationAnnotation: scaledjob.keda.sh/generation
    - match: {group: keda.sh, kinds: [ScaledObject, ScaledJob]}
      references:
        - {path: "spec.triggers[].authenticationRef", group: keda.sh, kind: TriggerAuthentication}
    - match: {group: eventing.keda.sh}
      references:
        - {path: spec.authenticationRef, group: keda.sh, kind: TriggerAuthentication}
    # The other finalizers only stop a loop or correct a metric.
    - match: {group: keda.sh}
      controller: keda-operator
      cleanupWhen: []
    - match: {group: eventing.keda.sh}
      controller: keda-operator
      cleanupWhen: []
