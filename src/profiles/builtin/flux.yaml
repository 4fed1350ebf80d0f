apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: flux
spec:
  checkedVersion: Flux 2.8.8, the CRDs of 2.2.3, community chart 2.18.3
  onDelete: >-
    Deleting a HelmRelease uninstalls it, and deleting a Kustomization that prunes deletes what it applied,
    namespaces and volume claims included. That holds in the remote clusters they deploy to as well.
  onOrphan: >-
    Workloads and Helm releases keep running, but no longer follow Git. If Flux comes back, it
    reverts whatever was changed by hand in the meantime.
  install:
    apiGroups:
      - source.toolkit.fluxcd.io
      - kustomize.toolkit.fluxcd.io
      - helm.toolkit.fluxcd.io
      - notification.toolkit.fluxcd.io
      - image.toolkit.fluxcd.io
      - source.extensions.fluxcd.io
    selectors:
      # Every installer, the chart included, writes the namespace as the instance.
      - {app.kubernetes.io/part-of: flux, app.kubernetes.io/instance: $namespace}
    objects:
      # The chart gives these two none of Flux's labels.
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: flux-edit, labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: flux-view, labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}}
      # A shard's Lease ends in a hash.
      - {group: coordination.k8s.io, kind: Lease, name: source-controller-leader-election*}
      - {group: coordination.k8s.io, kind: Lease, name: kustomize-controller-leader-election*}
      - {group: coordination.k8s.io, kind: Lease, name: helm-controller-leader-election*}
      - {group: coordination.k8s.io, kind: Lease, name: notification-controller-leader-election*}
      - {group: coordination.k8s.io, kind: Lease, name: image-reflector-controller-leader-election*}
      - {group: coordination.k8s.io, kind: Lease, name: image-automation-controller-leader-election*}
      - {group: coordination.k8s.io, kind: Lease, name: source-watcher-leader-election*}
    namespaceLabels:
      - app.kubernetes.io/instance
      - app.kubernetes.io/part-of
      - app.kubernetes.io/version
      - kustomize.toolkit.fluxcd.io/name
      - kustomize.toolkit.fluxcd.io/namespace
    keeps:
      # Two sibling charts put Flux's labels on their users' credentials.
      - {kind: Secret, labels: {helm.sh/chart: flux2-sync-*}}
      - {kind: Secret, labels: {helm.sh/chart: flux2-notification-*}}
  finalizers:
    - finalizers.fluxcd.io
    - source.extensions.fluxcd.io/finalizer
  kinds:
    - match: {group: kustomize.toolkit.fluxcd.io, kinds: [Kustomization]}
      controller: kustomize-controller*
      suspend: {path: spec.suspend, value: "true", onDelete: Skips}
      restoreStatus: [inventory]
      manages:
        inventory: {path: "status.inventory.entries[].id"}
        nameLabel: kustomize.toolkit.fluxcd.io/name
        namespaceLabel: kustomize.toolkit.fluxcd.io/namespace
        fieldManagers: [kustomize-controller]
        remoteWhen: &remote
          - [{path: spec.kubeConfig.secretRef.name, is: ["*"]}]
          - [{path: spec.kubeConfig.configMapRef.name, is: ["*"]}]
        prunesWhen: &prunes
          - [{path: spec.deletionPolicy, is: [Delete, WaitForTermination]}]
          - [{path: spec.deletionPolicy, isNot: [Orphan]}, {path: spec.prune, is: ["true"]}]
        spares:
          - [{path: "metadata.annotations[kustomize.toolkit.fluxcd.io/prune]", is: [disabled]}]
          - [{path: "metadata.labels[kustomize.toolkit.fluxcd.io/prune]", is: [disabled]}]
          - [{path: "metadata.annotations[kustomize.toolkit.fluxcd.io/reconcile]", is: [disabled]}]
          - [{path: "metadata.labels[kustomize.toolkit.fluxcd.io/reconcile]", is: [disabled]}]
        # kustomize-controller prunes these before 1.8.5.
        maySpare:
          - [{path: "metadata.annotations[kustomize.toolkit.fluxcd.io/ssa]", is: [Ignore]}]
          - [{path: "metadata.labels[kustomize.toolkit.fluxcd.io/ssa]", is: [Ignore]}]
        ignoreAnnotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}
      references:
        # Pruning reads the inventory alone, so neither source nor variables are needed.
        - {path: spec.sourceRef, group: source.toolkit.fluxcd.io}
        - {path: "spec.dependsOn[]", group: kustomize.toolkit.fluxcd.io, kind: Kustomization}
        - {path: spec.decryption.secretRef, group: "", kind: Secret}
        - {path: "spec.postBuild.substituteFrom[]", group: ""}
        - {path: spec.kubeConfig.secretRef, group: "", kind: Secret, needed: true, when: *prunes}
        - {path: spec.kubeConfig.configMapRef, group: "", kind: ConfigMap, needed: true, when: *prunes}
        # The controller looks for the account here even when it applies to another cluster.
        - {path: spec.serviceAccountName, group: "", kind: ServiceAccount, needed: true, skipsIfMissing: true, when: *prunes}

    - match: {group: helm.toolkit.fluxcd.io, kinds: [HelmRelease]}
      controller: helm-controller*
      suspend: {path: spec.suspend, value: "true", onDelete: Skips}
      # With these the controller recognises its release, and has no reason to upgrade it.
      # It works Ready out from the other conditions, and without them leaves it Unknown for good.
      restoreStatus:
        - conditions
        - inventory
        - history
        - storageNamespace
        - helmChart
        - lastReleaseRevision
        - observedPostRenderersDigest
        - observedCommonMetadataDigest
      manages:
        inventory: {path: "status.inventory.entries[].id"}
        nameLabel: helm.toolkit.fluxcd.io/name
        namespaceLabel: helm.toolkit.fluxcd.io/namespace
        fieldManagers: [helm-controller]
        remoteWhen: *remote
        prunesWhen: [[]]
        spares:
          # Helm deletes nothing that has this annotation, whatever its value.
          - [{path: "metadata.annotations[helm.sh/resource-policy]", is: ["*"]}]
          - [{path: "metadata.annotations[helm.sh/hook]", is: ["*"]}]
          # A CRD from the chart's crds/ folder.
          - - {path: kind, is: [CustomResourceDefinition]}
            - {path: "metadata.annotations[meta.helm.sh/release-name]", isNot: ["*"]}
        ignoreAnnotations: {helm.toolkit.fluxcd.io/driftDetection: disabled}
        takeoverSkips: its chart's delete hooks
        helmStorageNamespace: status.storageNamespace
      references:
        - {path: spec.chart.spec.sourceRef, group: source.toolkit.fluxcd.io}
        - {path: spec.chartRef, group: source.toolkit.fluxcd.io}
        - {path: status.helmChart, group: source.toolkit.fluxcd.io, kind: HelmChart, takes: {}}
        - {path: "spec.dependsOn[]", group: helm.toolkit.fluxcd.io, kind: HelmRelease}
        - {path: "spec.valuesFrom[]", group: ""}
        - {path: spec.kubeConfig.secretRef, group: "", kind: Secret, needed: true, skipsIfMissing: true}
        - {path: spec.kubeConfig.configMapRef, group: "", kind: ConfigMap, needed: true, skipsIfMissing: true}
        - path: spec.serviceAccountName
          group: ""
          kind: ServiceAccount
          needed: true
          skipsIfMissing: true
          when:
            - - {path: spec.kubeConfig.secretRef.name, isNot: ["*"]}
              - {path: spec.kubeConfig.configMapRef.name, isNot: ["*"]}

    - match: {group: source.toolkit.fluxcd.io, kinds: [GitRepository, OCIRepository, HelmRepository, HelmChart, Bucket]}
      controller: source-controller*
      source: true
      suspend: &harmless {path: spec.suspend, value: "true", onDelete: Harmless}
      cleanupWhen: []
      restoreStatus: []
    - match: {group: source.toolkit.fluxcd.io, kinds: [GitRepository, OCIRepository, HelmRepository, Bucket]}
      references:
        - {path: spec.secretRef, group: "", kind: Secret}
    - match: {group: source.toolkit.fluxcd.io, kinds: [GitRepository]}
      references:
        - {path: "spec.include[].repository", group: source.toolkit.fluxcd.io, kind: GitRepository}
    - match: {group: source.toolkit.fluxcd.io, kinds: [HelmChart]}
      references:
        - {path: spec.sourceRef, group: source.toolkit.fluxcd.io}
    - match: {group: source.toolkit.fluxcd.io, kinds: [ExternalArtifact]}
      cleanupWhen: []
      restoreStatus: []

    - match: {group: source.extensions.fluxcd.io, kinds: [ArtifactGenerator]}
      controller: source-watcher*
      source: true
      suspend: {path: "metadata.annotations[source.extensions.fluxcd.io/reconcile]", value: disabled, onDelete: Harmless}
      restoreStatus: [inventory]
      manages:
        inventory: {path: "status.inventory[]", group: source.toolkit.fluxcd.io, kind: ExternalArtifact}
        prunesWhen: [[]]
      references:
        - {path: "spec.sources[]", group: source.toolkit.fluxcd.io}

    - match: {group: notification.toolkit.fluxcd.io, kinds: [Alert, Provider, Receiver]}
      controller: notification-controller*
      suspend: *harmless
      cleanupWhen: []
      restoreStatus: []
    - match: {group: notification.toolkit.fluxcd.io, kinds: [Alert]}
      references:
        - {path: spec.providerRef, group: notification.toolkit.fluxcd.io, kind: Provider}
    - match: {group: notification.toolkit.fluxcd.io, kinds: [Provider, Receiver]}
      references:
        - {path: spec.secretRef, group: "", kind: Secret}

    - match: {group: image.toolkit.fluxcd.io, kinds: [ImageRepository, ImagePolicy, ImageUpdateAutomation]}
      cleanupWhen: []
      restoreStatus: []
    - match: {group: image.toolkit.fluxcd.io, kinds: [ImageRepository]}
      controller: image-reflector-controller*
      source: true
      suspend: *harmless
      references:
        - {path: spec.secretRef, group: "", kind: Secret}
    # It has no switch before Flux 2.7.
    - match: {group: image.toolkit.fluxcd.io, kinds: [ImagePolicy]}
      controller: image-reflector-controller*
      references:
        - {path: spec.imageRepositoryRef, group: image.toolkit.fluxcd.io, kind: ImageRepository}
    - match: {group: image.toolkit.fluxcd.io, kinds: [ImageUpdateAutomation]}
      controller: image-automation-controller*
      source: true
      suspend: *harmless
      references:
        - {path: spec.sourceRef, group: source.toolkit.fluxcd.io, kind: GitRepository}
