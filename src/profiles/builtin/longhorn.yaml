apiVersion: teardown.dev/v1alpha1
kind: TeardownProfile
metadata:
  name: longhorn
spec:
  checkedVersion: longhorn-manager after 1.12.1, chart 1.12.0-dev
  onDelete: >-
    Every Longhorn volume is destroyed, with its snapshots, PersistentVolume and claim, whatever the
    reclaim policy. Remote backups stay.
  onOrphan: >-
    Replica data stays on the nodes, but no volume can be attached, detached or rebuilt.
  keepCrdsBecause: Its Volume, Engine and Replica objects record which data on the nodes is which volume's.
  install:
    apiGroups: [longhorn.io]
    selectors:
      - {app.kubernetes.io/name: longhorn}
      # The CSI workloads, which have no owner.
      - {longhorn.io/managed-by: longhorn-manager}
    # Made at run time.
    objects:
      - {group: storage.k8s.io, kind: CSIDriver, name: driver.longhorn.io}
      - {group: storage.k8s.io, kind: StorageClass, name: longhorn}
      - {kind: Secret, name: longhorn-webhook-ca}
      - {kind: Secret, name: longhorn-webhook-tls}
      - {group: coordination.k8s.io, kind: Lease, name: longhorn-manager-*-lock}
      - {group: coordination.k8s.io, kind: Lease, name: longhorn-webhook-cert-rotation}
      - {group: coordination.k8s.io, kind: Lease, name: "*driver-longhorn-io"}
      - {group: policy, kind: PodDisruptionBudget, name: instance-manager*}
    keeps:
      # What a shared volume's NFS server needs in order to recover its clients.
      - {kind: ConfigMap, labels: {longhorn.io/managed-by: longhorn-manager}}
  finalizers: [longhorn.io]
  kinds:
    - match: {group: longhorn.io}
      controller: longhorn-manager
    # The webhook refuses to delete a backing image or engine image that is in use.
    - match: {group: longhorn.io, kinds: [Volume, Snapshot, Engine, Replica, ShardGroup, Shard]}
      goesBefore:
        - {group: longhorn.io, kinds: [BackupTarget, BackingImage, EngineImage, InstanceManager, Node]}
    # A manager takes these on only while its node has the default engine image.
    - match: {group: longhorn.io, kinds: [BackupTarget, BackupVolume, Backup, BackupBackingImage, SystemBackup]}
      goesBefore:
        - {group: longhorn.io, kinds: [EngineImage, InstanceManager, Node]}
    - match: {group: longhorn.io, kinds: [BackupVolume, Backup, BackupBackingImage, SystemBackup]}
      cleanupWhen:
        - [{path: "metadata.labels[longhorn.io/delete-custom-resource-only]", isNot: ["*"]}]
      edits:
        - name: keep-backups
          under: Delete
          set: {metadata: {labels: {longhorn.io/delete-custom-resource-only: "true"}}}
          effect: its data stays in the backup store
    - match: {group: longhorn.io, kinds: [BackingImage]}
      goesBefore:
        - {group: longhorn.io, kinds: [Node]}

    # The webhook refuses to delete the default target, the default image and a ready node without these.
    - match: {group: longhorn.io, kinds: [BackupTarget]}
      edits:
        - name: release-backup-target
          under: Delete
          lastMoment: true
          set: {metadata: {annotations: {longhorn.io/delete-backup-target-from-longhorn: ""}}}
          effect: &allowed Longhorn's webhook allows its deletion
    - match: {group: longhorn.io, kinds: [EngineImage]}
      edits:
        - name: release-engine-image
          under: Delete
          lastMoment: true
          set: {metadata: {annotations: {longhorn.io/delete-engine-image-from-longhorn: ""}}}
          effect: *allowed
    - match: {group: longhorn.io, kinds: [Node]}
      edits:
        - name: release-node
          under: Delete
          lastMoment: true
          set: {metadata: {annotations: {longhorn.io/delete-node-from-longhorn: ""}}}
          effect: *allowed

    - match: {group: longhorn.io, kinds: [Setting]}
      goesAfterStop: true
      # Only the uninstall Job reads this flag.
      edits:
        - name: confirm-deletion
          under: Delete
          when: self.metadata.name == 'deleting-confirmation-flag'
          set: {value: "true"}
          effect: the chart's uninstall hook, if it is run, destroys every volume
          destroysData: true
          disarm: {value: "false"}
  preconditions:
    - name: detached
      objects: {group: longhorn.io, kind: Volume}
      blocksWhen: has(self.status) && has(self.status.state) && self.status.state in ['attached', 'attaching']
      message: it is attached to a node
      remedy: Stop the workloads that mount it
    - name: retained-volumes
      when: request.deletionPolicy == 'Delete'
      objects: {kind: PersistentVolume}
      blocksWhen: >-
        has(self.spec.csi) && self.spec.csi.driver == 'driver.longhorn.io' &&
        self.spec.persistentVolumeReclaimPolicy == 'Retain'
      message: its reclaim policy is Retain, but Longhorn would destroy it and its data
      remedy: Copy its data off, then delete the PersistentVolume
    - name: deletion-confirmed
      when: request.helmHooks == 'Run'
      objects: {group: longhorn.io, kind: Setting, name: deleting-confirmation-flag}
      blocksWhen: "!has(self.value) || self.value != 'true'"
      message: its value is not "true", so the chart's uninstall hook would fail
      remedy: Set helmHooks to Skip. Or, to let the hook destroy every volume, add longhorn/confirm-deletion to allow
