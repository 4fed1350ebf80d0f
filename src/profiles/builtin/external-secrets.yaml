apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: external-secrets
spec:
  checkedVersion: External Secrets 2.9.0
  onDelete: >-
    Every Secret that an ExternalSecret owns is deleted, which is the default even with its
    deletionPolicy Retain. A PushSecret with deletionPolicy Delete deletes the secret in the remote store.
  onOrphan: >-
    Secrets keep their present values and are no longer refreshed, so they go stale at the next
    rotation. Credentials that a generator issued are not revoked.
  install:
    apiGroups: [external-secrets.io, generators.external-secrets.io]
    selectors:
      - {app.kubernetes.io/name: external-secrets}
      - {app.kubernetes.io/name: external-secrets-webhook}
      - {app.kubernetes.io/name: external-secrets-cert-controller}
    objects:
      - {group: coordination.k8s.io, kind: Lease, name: external-secrets-controller}
      - {group: coordination.k8s.io, kind: Lease, name: crd-certs-controller}
  finalizers:
    # A ClusterExternalSecret puts one of these on each of its namespaces too.
    - externalsecrets.external-secrets.io/*
    - "*.externalsecrets.io/finalizer"
  kinds:
    - match: {group: external-secrets.io}
      controller: "*external-secrets"

    - match: {group: external-secrets.io, kinds: [ExternalSecret]}
      cleanupWhen: &deletesTarget
        - [{path: spec.target.deletionPolicy, is: [Delete]}]
      cleansUpUnasked: *deletesTarget
      # Without its conditions it syncs again, and a generator then makes a new value.
      restoreStatus: [conditions, refreshTime, syncedResourceVersion, binding]
      references:
        - {path: spec.secretStoreRef, group: external-secrets.io, kind: SecretStore}
        - {path: "spec.data[].sourceRef.storeRef", group: external-secrets.io, kind: SecretStore}
        - {path: "spec.dataFrom[].sourceRef.storeRef", group: external-secrets.io, kind: SecretStore}
        - {path: "spec.dataFrom[].sourceRef.generatorRef", group: generators.external-secrets.io}

    - match: {group: external-secrets.io, kinds: [ClusterExternalSecret]}
      cleansUpUnasked: [[]]

    - match: {group: external-secrets.io, kinds: [PushSecret]}
      cleanupWhen: &deletes
        - [{path: spec.deletionPolicy, is: [Delete]}]
      references:
        - {path: "spec.secretStoreRefs[]", group: external-secrets.io, kind: SecretStore, needed: true, when: *deletes}
        - {path: spec.selector.generatorRef, group: generators.external-secrets.io}
      # It may choose its stores by label.
      goesBefore:
        - &stores {group: external-secrets.io, kinds: [SecretStore, ClusterSecretStore]}

    - match: *stores
      cleanupWhen: []
