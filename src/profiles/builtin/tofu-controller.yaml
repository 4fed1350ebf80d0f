apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: tofu-controller
spec:
  checkedVersion: tofu-controller 0.16.5
  onDelete: >-
    Every Terraform object with destroyResourcesOnDeletion destroys its real infrastructure, without
    waiting for approval. Output and plan Secrets are deleted; state Secrets stay.
  onOrphan: >-
    The infrastructure stays, and its state is in the tfstate Secrets beside each Terraform object.
    Deleting one of those namespaces later loses that state.
  install:
    apiGroups: [infra.contrib.fluxcd.io]
    selectors:
      - {app.kubernetes.io/name: tofu-controller}
      - {app.kubernetes.io/name: tofu-controller-branch-planner}
      - {app.kubernetes.io/name: tofu-controller-planner}
      - {control-plane: tofu-controller}
      # Its name before 0.16.
      - {app.kubernetes.io/name: tf-controller}
      - {control-plane: tf-controller}
    objects:
      # RBAC has no labels. The chart's names start with tofu, the release manifests' with tf.
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: tofu-cluster-reconciler-role}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: tofu-manager-role}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: tf-cluster-reconciler-role}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: tf-manager-role}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: tf-runner-role}
      - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding, name: tofu-cluster-reconciler}
      - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding, name: tofu-manager-rolebinding}
      - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding, name: tf-cluster-reconciler}
      - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding, name: tf-manager-rolebinding}
      - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding, name: tf-runner-rolebinding}
      - {group: rbac.authorization.k8s.io, kind: Role, name: tofu-leader-election-role}
      - {group: rbac.authorization.k8s.io, kind: Role, name: tf-leader-election-role}
      - {group: rbac.authorization.k8s.io, kind: RoleBinding, name: tofu-leader-election-rolebinding}
      - {group: rbac.authorization.k8s.io, kind: RoleBinding, name: tf-leader-election-rolebinding}
      - {kind: ServiceAccount, name: tf-controller}
      - {kind: ServiceAccount, name: tf-runner}
      - {kind: Secret, name: tf-runner.cache-encryption}
      - {kind: Secret, name: terraform-runner.tls-*, labels: {infra.contrib.fluxcd.io/terraform: "true"}}
      - {group: coordination.k8s.io, kind: Lease, name: 1953de50.contrib.fluxcd.io}
      - {group: source.toolkit.fluxcd.io, kind: OCIRepository, name: aws-package}
    keeps:
      - {kind: Secret, name: tfstate-*}
  finalizers:
    - finalizers.tf.contrib.fluxcd.io
    - tf.dependency.of.*
  kinds:
    - match: {group: infra.contrib.fluxcd.io, kinds: [Terraform]}
      holds: {what: Other}
      suspend: {path: spec.suspend, value: "true", onDelete: Hangs}
      cleanupWhen: &destroys
        - [{path: spec.destroyResourcesOnDeletion, is: ["true"]}]
      # A pending plan or a lock would be stale.
      restoreStatus: [inventory]
      references:
        # The controller waits for its source and its dependencies even with nothing to destroy.
        - path: spec.sourceRef
          group: source.toolkit.fluxcd.io
          needed: true
          takes: {infra.weave.works/branch-planner: "true"}
        - path: "spec.dependsOn[]"
          group: infra.contrib.fluxcd.io
          kind: Terraform
          needed: true
          finalizer: tf.dependency.of.$name
        # The branch planner's copy, which it makes again until the original is gone.
        - path: "metadata.labels[infra.weave.works/primary-resource]"
          group: infra.contrib.fluxcd.io
          kind: Terraform
          follows: true
          after: true
        - {path: "spec.varsFrom[]", group: "", needed: true, when: *destroys}
        - {path: "spec.backendConfigsFrom[]", group: "", needed: true, when: *destroys}
        - {path: "spec.readInputsFromSecrets[]", group: "", kind: Secret, needed: true, when: *destroys}
        - {path: "spec.fileMappings[].secretRef", group: "", kind: Secret, needed: true, when: *destroys}
        - {path: spec.cliConfigSecretRef, group: "", kind: Secret, needed: true, when: *destroys}
        # It goes by name, even if it was there first and has no owner.
        - {path: spec.writeOutputsToSecret, group: "", kind: Secret, deletesWhen: [[]]}
        # Every deletion starts a runner Pod.
        - {path: "spec.runnerPodTemplate.spec.envFrom[].secretRef", group: "", kind: Secret, needed: true}
        - {path: "spec.runnerPodTemplate.spec.envFrom[].configMapRef", group: "", kind: ConfigMap, needed: true}
        - {path: "spec.runnerPodTemplate.spec.env[].valueFrom.secretKeyRef", group: "", kind: Secret, needed: true}
        - {path: "spec.runnerPodTemplate.spec.env[].valueFrom.configMapKeyRef", group: "", kind: ConfigMap, needed: true}
        - {path: "spec.runnerPodTemplate.spec.volumes[].secret.secretName", group: "", kind: Secret}
        - {path: "spec.runnerPodTemplate.spec.volumes[].configMap", group: "", kind: ConfigMap}
        - {path: spec.serviceAccountName, group: "", kind: ServiceAccount, default: tf-runner}
