apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: kyverno
spec:
  checkedVersion: Kyverno 1.19
  onDelete: >-
    Policies are no longer enforced. Kyverno deletes what a generate rule keeps synchronised, unless
    the rule sets orphanDownstreamOnPolicyDelete; what it generated is in the backup.
  onOrphan: >-
    Policies are no longer enforced, except those that Kyverno turned into Kubernetes admission
    policies. Generated objects stay, and are no longer synchronised.
  install:
    # Not wgpolicyk8s.io or openreports.io, where other tools write their reports too.
    apiGroups: [kyverno.io, policies.kyverno.io, reports.kyverno.io]
    selectors:
      # Users copy the other labels to extend a controller's ClusterRole, but not the version.
      - {app.kubernetes.io/part-of: "*kyverno*", app.kubernetes.io/component: admission-controller, app.kubernetes.io/version: "*"}
      - {app.kubernetes.io/part-of: "*kyverno*", app.kubernetes.io/component: background-controller, app.kubernetes.io/version: "*"}
      - {app.kubernetes.io/part-of: "*kyverno*", app.kubernetes.io/component: cleanup-controller, app.kubernetes.io/version: "*"}
      - {app.kubernetes.io/part-of: "*kyverno*", app.kubernetes.io/component: reports-controller, app.kubernetes.io/version: "*"}
      - {app.kubernetes.io/part-of: "*kyverno*", app.kubernetes.io/component: config, app.kubernetes.io/version: "*"}
      - {app.kubernetes.io/part-of: "*kyverno*", app.kubernetes.io/component: rbac, app.kubernetes.io/version: "*"}
      - {app.kubernetes.io/part-of: "*kyverno*", app.kubernetes.io/component: hooks, app.kubernetes.io/version: "*"}
      - {app.kubernetes.io/part-of: "*kyverno*", app.kubernetes.io/component: test, app.kubernetes.io/version: "*"}
      # Made at run time.
      - {webhook.kyverno.io/managed-by: kyverno}
      - {cert.kyverno.io/managed-by: kyverno}
    objects:
      # Aggregated roles, which Kubernetes can make again without labels during helm uninstall.
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: "kyverno:*-controller"}
      - {group: coordination.k8s.io, kind: Lease, name: kyverno}
      - {group: coordination.k8s.io, kind: Lease, name: kyverno-background-controller}
      - {group: coordination.k8s.io, kind: Lease, name: kyverno-cleanup-controller}
      - {group: coordination.k8s.io, kind: Lease, name: kyverno-reports-controller}
      - {group: coordination.k8s.io, kind: Lease, name: kyverno-health}
      - {group: coordination.k8s.io, kind: Lease, name: kyvernopre}
      - {group: coordination.k8s.io, kind: Lease, name: kyvernopre-lock}
    keeps:
      - {kind: Secret, labels: {generate.kyverno.io/policy-name: "*"}}
      - {kind: ConfigMap, labels: {generate.kyverno.io/policy-name: "*"}}
  # Some versions put these on their own Deployments and RBAC.
  finalizers: [kyverno.io/*webhooks]
  kinds:
    - match: {group: kyverno.io, kinds: [ClusterPolicy, Policy]}
      cleansUpUnasked:
        - [{path: "spec.rules[].generate.synchronize", is: ["true"]}]
      mayDeleteLabelled: &generated {generate.kyverno.io/policy-name: $name}
    - match: {group: policies.kyverno.io, kinds: [GeneratingPolicy, NamespacedGeneratingPolicy]}
      cleansUpUnasked:
        - - {path: spec.evaluation.synchronize.enabled, is: ["true"]}
          - {path: spec.evaluation.orphanDownstreamOnPolicyDelete.enabled, isNot: ["true"]}
      mayDeleteLabelled: *generated
