apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: crossplane
spec:
  checkedVersion: Crossplane 2.3.4, 2.4 before its release, 1.20.0, 0.12.0 and 0.9.0
  onDelete: >-
    Every managed resource destroys its cloud resource, databases and buckets included, unless its
    own policies say to keep it. Connection Secrets and all that composites made are deleted either way.
  onOrphan: >-
    Cloud resources stay, and go on costing money, with nothing managing them. To import one again
    you need its crossplane.io/external-name annotation, which is in the backup.
  install:
    # Exact groups: providers use subgroups of crossplane.io too, and join through their packages.
    apiGroups:
      - apiextensions.crossplane.io
      - pkg.crossplane.io
      - protection.crossplane.io
      - ops.crossplane.io
      - secrets.crossplane.io
      # Before 1.0. It also shipped core.oam.dev, which other products serve.
      - stacks.crossplane.io
      - packages.crossplane.io
      - cache.crossplane.io
      - compute.crossplane.io
      - database.crossplane.io
      - storage.crossplane.io
      - workload.crossplane.io
    selectors:
      - {app.kubernetes.io/part-of: crossplane, app.kubernetes.io/name: crossplane}
      # Older charts.
      - {app: crossplane, chart: crossplane-*}
      - {app: crossplane-stack-manager, chart: crossplane-*}
      - {app: crossplane-package-manager, chart: crossplane-*}
    objects:
      - {group: admissionregistration.k8s.io, kind: ValidatingWebhookConfiguration, name: crossplane}
      - {group: admissionregistration.k8s.io, kind: ValidatingWebhookConfiguration, name: crossplane-no-usages}
      - {kind: Secret, name: crossplane-root-ca}
      - {kind: Secret, name: crossplane-tls-server}
      - {kind: Secret, name: crossplane-tls-client}
      - {group: coordination.k8s.io, kind: Lease, name: crossplane-leader-election-*}
      # Aggregated roles, which Kubernetes can make again without labels during helm uninstall.
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: crossplane}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: crossplane-admin}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: crossplane-browse}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: crossplane-edit}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: crossplane-view}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: "crossplane:allowed-provider-permissions"}
      # What the RBAC manager generates.
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: "crossplane:provider:*:system"}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: "crossplane:provider:*:aggregate-to-edit"}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: "crossplane:provider:*:aggregate-to-view"}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: "crossplane:composite:*:aggregate-to-*"}
      - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding, name: "crossplane:provider:*:system"}
      # Before 1.0, nothing owns a provider's CRDs and cluster RBAC.
      - {group: apiextensions.k8s.io, kind: CustomResourceDefinition, labels: {app.kubernetes.io/managed-by: stack-manager}}
      - {group: apiextensions.k8s.io, kind: CustomResourceDefinition, labels: {app.kubernetes.io/managed-by: package-manager}}
      - {group: apiextensions.k8s.io, kind: CustomResourceDefinition, name: providers.kubernetes.crossplane.io}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, labels: {core.crossplane.io/parent-group: stacks.crossplane.io}}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, labels: {core.crossplane.io/parent-group: packages.crossplane.io}}
      - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding, labels: {core.crossplane.io/parent-group: stacks.crossplane.io}}
      - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding, labels: {core.crossplane.io/parent-group: packages.crossplane.io}}
      - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding, name: crossplane-admin}
  finalizers:
    - "*.apiextensions.crossplane.io"
    - "*.pkg.crossplane.io"
    - watchoperation.ops.crossplane.io
    - finalizer.managedresource.crossplane.io
    - finalizer.providerconfigusage.crossplane.io
    - in-use.crossplane.io
    - kubernetes.crossplane.io/referred-by-object-*
    # Before 1.0.
    - finalizer.resourceclaim.crossplane.io
    - finalizer.stackinstall.crossplane.io
    - finalizer.stacks.crossplane.io
    - finalizer.packageinstall.crossplane.io
    - finalizer.packages.crossplane.io
    - finalizer.*.workload.crossplane.io
  # In the order of deletion. Each layer names all the later ones, since any may be empty.
  kinds:
    - match: {group: ops.crossplane.io, kinds: [CronOperation, WatchOperation]}
      source: true
      suspend: {path: "metadata.annotations[crossplane.io/paused]", value: "true", onDelete: Harmless}
      cleanupWhen: []

    - match: {category: claim}
      suspend: &paused {path: "metadata.annotations[crossplane.io/paused]", value: "true", onDelete: Hangs}
      references:
        - {path: spec.resourceRef, takes: {}}
      goesBefore:
        - {category: composite}
        - &managed {category: managed}
        - &configs {kinds: [ProviderConfig, ClusterProviderConfig]}
        - &definitions {group: apiextensions.crossplane.io, kinds: [CompositeResourceDefinition]}
        - &packages {group: pkg.crossplane.io, kinds: [Configuration, Function, Provider]}

    - match: {category: composite}
      suspend: *paused
      # Listed so that claimRef, which points back at the claim, is not taken for a use.
      references:
        - {path: spec.compositionRef, group: apiextensions.crossplane.io, kind: Composition}
        - {path: spec.crossplane.compositionRef, group: apiextensions.crossplane.io, kind: Composition}
      goesBefore: [*managed, *configs, *definitions, *packages]

    - match: {category: managed, kinds: [Database, DatabaseInstance, FlexibleServer, RDSInstance, CloudSQLInstance]}
      holds: {what: Databases}
    - match: {category: managed, group: "rds.*", kinds: [Cluster, Instance]}
      holds: {what: Databases}
    - match: {category: managed, group: "eks.*", kinds: [Cluster]}
      holds: {what: Clusters}
    - match: {category: managed, group: "container*", kinds: [Cluster, KubernetesCluster]}
      holds: {what: Clusters}
    - match: {category: managed}
      holds: {what: Other}
      suspend: *paused
      cleanupWhen: &destroys
        - [{path: "spec.managementPolicies[]", is: [Delete]}]
        # The policies are absent, or are the single value "*".
        - - {path: "spec.managementPolicies[]", isNot: [Observe, Create, Update, LateInitialize]}
          - {path: spec.deletionPolicy, isNot: [Orphan]}
          - {path: spec.reclaimPolicy, isNot: [Retain]}
      references:
        - {path: spec.providerConfigRef, kind: ProviderConfig, needed: true, when: *destroys}
      goesBefore:
        - *configs
        - *definitions
        - *packages
        - &stacks {group: stacks.crossplane.io, kinds: [StackInstall, ClusterStackInstall, Stack]}
        - &oldPackages {group: packages.crossplane.io, kinds: [PackageInstall, ClusterPackageInstall, Package]}

    # A Usage holds up the deletion of what it protects, so no layer may come before it.
    - match: {group: "*.crossplane.io", kinds: [Usage, ClusterUsage]}
      references:
        - {path: spec.by, after: true}
        # Crossplane's webhook refuses to delete this while the Usage exists.
        - {path: spec.of, needed: true}
        - path: spec.of
          when: [[{path: spec.replayDeletion, is: ["true"]}]]
          deletesWhen: [[{path: "metadata.annotations[usage.crossplane.io/deletion-attempt-with-policy]", is: ["*"]}]]
      goesBefore: [*definitions, *packages]

    - match: {kinds: [ProviderConfigUsage, ClusterProviderConfigUsage]}
      cleanupWhen: []
      # Listed so that resourceRef, which points back at the owner, is not taken for a use.
      references:
        - {path: providerConfigRef, kind: ProviderConfig}
      goesBefore: [*configs, *packages]

    - match: *configs
      cleanupWhen: []
      references:
        - {path: spec.credentials.secretRef, group: "", kind: Secret}
      goesBefore: [*definitions, *packages]

    # A Configuration owns its definitions, so they cannot go before it. While its revision is in
    # the Lock, the packages that it depends on are installed again.
    - match: {group: pkg.crossplane.io, kinds: [Configuration, ConfigurationRevision]}
      goesBefore:
        - &runtimes {group: pkg.crossplane.io, kinds: [Function, Provider]}
    - match: *definitions
      installs: true
      goesBefore: [*runtimes]
    - match: {group: apiextensions.crossplane.io, kinds: [ManagedResourceDefinition]}
      installs: true

    - match:
        group: pkg.crossplane.io
        kinds: [Configuration, ConfigurationRevision, Function, FunctionRevision, Provider, ProviderRevision]
      installs: true
      suspend: *paused
      goesBefore:
        - &lock {group: pkg.crossplane.io, kinds: [Lock]}
    - match: *lock
      cleanupWhen: []

    - match: *stacks
      installs: true
    - match: *oldPackages
      installs: true
