apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: cloudnative-pg
spec:
  checkedVersion: CloudNativePG 1.30.0, chart 0.29.0
  onDelete: >-
    Every PostgreSQL cluster is deleted with its volume claims and generated credentials, and so with
    its data. Backups in object storage stay.
  onOrphan: >-
    Data and Pods stay, but nothing fails over, and an instance cannot start again without its Cluster
    object. To keep the databases in service, use crdPolicy Keep.
  keepCrdsBecause: A PostgreSQL instance cannot start again without its Cluster object.
  install:
    apiGroups: [postgresql.cnpg.io]
    # Not managed-by: cloudnative-pg, which marks the databases.
    selectors:
      - {app.kubernetes.io/name: cloudnative-pg}
      - {app.kubernetes.io/name: cloudnative-pg-kubebuilderv4}
    objects:
      # The release manifests leave these without labels.
      - {group: admissionregistration.k8s.io, kind: MutatingWebhookConfiguration, name: cnpg-mutating-webhook-configuration}
      - {group: admissionregistration.k8s.io, kind: ValidatingWebhookConfiguration, name: cnpg-validating-webhook-configuration}
      - {group: rbac.authorization.k8s.io, kind: ClusterRole, name: cnpg-manager}
      - {group: rbac.authorization.k8s.io, kind: ClusterRoleBinding, name: cnpg-manager-rolebinding}
      - {kind: ServiceAccount, name: cnpg-manager}
      - {kind: Service, name: cnpg-webhook-service}
      - {kind: ConfigMap, name: cnpg-default-monitoring}
      # Made at run time.
      - {kind: Secret, name: cnpg-ca-secret}
      - {kind: Secret, name: cnpg-webhook-cert}
      - {group: coordination.k8s.io, kind: Lease, name: db9c8771.cnpg.io}
    namespaceLabels: [app.kubernetes.io/name]
  finalizers:
    - cnpg.io/deleteDatabase
    - cnpg.io/deletePublication
    - cnpg.io/deleteSubscription
    - cnpg.io/deleteRole
    - cnpg.io/cleanupPlugin
  kinds:
    - match:
        group: postgresql.cnpg.io
        kinds: [Backup, ScheduledBackup, Pooler, Database, DatabaseRole, Publication, Subscription]
      references:
        - {path: spec.cluster, group: postgresql.cnpg.io, kind: Cluster}
    - match: {group: postgresql.cnpg.io, kinds: [ScheduledBackup]}
      source: true
      suspend: {path: spec.suspend, value: "true", onDelete: Harmless}

    # PostgreSQL drops neither a database with a subscription, nor a role that owns a database.
    - match: {group: postgresql.cnpg.io, kinds: [Subscription]}
      cleanupWhen:
        - [{path: spec.subscriptionReclaimPolicy, is: [delete]}]
      goesBefore:
        - {group: postgresql.cnpg.io, kinds: [Publication, Database, DatabaseRole]}
    - match: {group: postgresql.cnpg.io, kinds: [Publication]}
      cleanupWhen:
        - [{path: spec.publicationReclaimPolicy, is: [delete]}]
      goesBefore:
        - {group: postgresql.cnpg.io, kinds: [Database, DatabaseRole]}
    - match: {group: postgresql.cnpg.io, kinds: [Database]}
      cleanupWhen:
        - [{path: spec.databaseReclaimPolicy, is: [delete]}]
      goesBefore:
        - {group: postgresql.cnpg.io, kinds: [DatabaseRole]}
    - match: {group: postgresql.cnpg.io, kinds: [DatabaseRole]}
      cleanupWhen:
        - [{path: spec.databaseRoleReclaimPolicy, is: [delete]}]
