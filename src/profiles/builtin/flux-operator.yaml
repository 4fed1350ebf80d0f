apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: flux-operator
spec:
  checkedVersion: Flux Operator 0.58.1, chart 0.49.0
  onDelete: >-
    Every ResourceSet deletes what it applied. The FluxInstance takes Flux with it, and Flux's objects
    would clean up too, so that needs the flux profile; to keep Flux, list the FluxInstance under orphan.
  onOrphan: >-
    What the ResourceSets applied stays, and so does Flux unless the flux profile is selected too.
    Nothing upgrades or repairs Flux afterwards.
  install:
    apiGroups: [fluxcd.controlplane.io]
    # Not managed-by: flux-operator, which marks Flux.
    selectors:
      - {app.kubernetes.io/name: flux-operator}
    objects:
      # The release manifests leave these without the label.
      - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding, name: flux-operator-cluster-admin}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: flux-operator-edit}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: flux-operator-view}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: flux-web-admin}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: flux-web-user}
      - {group: coordination.k8s.io, kind: Lease, name: flux-operator}
    namespaceLabels:
      - app.kubernetes.io/name
      - app.kubernetes.io/managed-by
      - fluxcd.controlplane.io/name
      - fluxcd.controlplane.io/namespace
  finalizers: [fluxcd.controlplane.io/finalizer]
  kinds:
    - match: {group: fluxcd.controlplane.io, kinds: [FluxInstance, ResourceSet, ResourceSetInputProvider]}
      controller: "*flux-operator*"
    - match: {group: fluxcd.controlplane.io, kinds: [FluxInstance, ResourceSet]}
      suspend: {path: "metadata.annotations[fluxcd.controlplane.io/reconcile]", value: disabled, onDelete: Skips}
      restoreStatus: [inventory]

    - match: {group: fluxcd.controlplane.io, kinds: [FluxInstance]}
      manages:
        inventory: {path: "status.inventory.entries[].id"}
        nameLabel: fluxcd.controlplane.io/name
        namespaceLabel: fluxcd.controlplane.io/namespace
        fieldManagers: [flux-operator]
        prunesWhen: [[]]
        spares: &spares
          - [{path: "metadata.annotations[fluxcd.controlplane.io/prune]", is: [disabled]}]
          - [{path: "metadata.labels[fluxcd.controlplane.io/prune]", is: [disabled]}]
      references:
        - {path: spec.sync.pullSecret, group: "", kind: Secret}

    - match: {group: fluxcd.controlplane.io, kinds: [ResourceSet]}
      manages:
        inventory: {path: "status.inventory.entries[].id"}
        nameLabel: resourceset.fluxcd.controlplane.io/name
        namespaceLabel: resourceset.fluxcd.controlplane.io/namespace
        fieldManagers: [flux-operator]
        prunesWhen: [[]]
        spares: *spares
      references:
        - {path: "spec.dependsOn[]"}
        - {path: "spec.inputsFrom[]", group: fluxcd.controlplane.io, kind: ResourceSetInputProvider}
        - {path: spec.serviceAccountName, group: "", kind: ServiceAccount, needed: true, skipsIfMissing: true}

    - match: {group: fluxcd.controlplane.io, kinds: [ResourceSetInputProvider]}
      source: true
      suspend: {path: "metadata.annotations[fluxcd.controlplane.io/reconcile]", value: disabled, onDelete: Harmless}
      cleanupWhen: []
      # With no inputs, the ResourceSets that use it would prune what they applied.
      restoreStatus: [exportedInputs]
      references:
        - {path: spec.secretRef, group: "", kind: Secret}

    - match: {group: fluxcd.controlplane.io, kinds: [FluxReport]}
      cleanupWhen: []
      restoreStatus: []
